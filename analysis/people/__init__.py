"""People's answers: which ones count, who passes the screening, and the human reference (their average answer)."""
