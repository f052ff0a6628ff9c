"""Runnable recipes: the paper's protocol, simulations, benchmarks and checks on the statistics."""
