"""Analyses that compare several models, treatments or studies, and the objects that hold a study's results."""
