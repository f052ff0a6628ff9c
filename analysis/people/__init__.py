"""People's answers: which of them count, who is kept, and the human reference that the kept people make."""
