"""People's answers: importing, screening, the reference, and simulated observers."""
