"""The HTML report and its figures. They show what `scoring` worked out, and test nothing themselves."""
