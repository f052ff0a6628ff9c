"""Bringing in answers that were collected with other tools, and refusing tables that seem to mean something else."""
