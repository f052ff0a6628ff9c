"""Depth models' values at a study's points."""
