"""The Flask application, and the processes that run it."""
