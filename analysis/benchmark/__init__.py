"""Publishing a study as a benchmark, and scoring a model against one from Python."""
