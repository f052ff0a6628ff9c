"""The measures of accuracy and of similarity to people, with their confidence intervals and paired tests."""
