"""Study presets and runnable recipes."""
