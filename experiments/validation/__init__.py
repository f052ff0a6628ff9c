"""Do the statistics find what is there, and nothing else? docs/validation.md has the figures."""
