"""Questions that span estimators, treatments or studies, and the results that hold all of their tables."""
