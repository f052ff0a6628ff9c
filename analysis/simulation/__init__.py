"""Simulated people and simulated models. They test a study's machinery, and say nothing about real ones."""
