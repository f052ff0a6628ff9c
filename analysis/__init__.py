"""Everything that needs no server: study folders, stimuli, answers, models, statistics and reports."""
