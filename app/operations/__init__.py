"""Looking after a study: backups, fetching its answers, and forgetting a person."""
