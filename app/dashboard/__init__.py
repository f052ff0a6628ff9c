"""The researcher's view of a study while it runs."""
