"""The experimental design as the server runs it: who sees what, in which words, and the lock on changing that."""
