"""The server that collects answers, and the command line."""
