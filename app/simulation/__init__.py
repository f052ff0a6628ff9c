"""Simulated participants, who take a study over HTTP, and the demo that they fill."""
