"""Planning a study: how many raters and images it needs, and what they will cost."""
