"""From RGB-D frames to a study's stimuli."""
