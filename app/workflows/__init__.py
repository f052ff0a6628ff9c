"""What the commands do, as functions that Python can call. They return what happened, and print nothing."""
