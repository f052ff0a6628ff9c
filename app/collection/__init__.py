"""The collected answers, for commands that run outside the server."""
