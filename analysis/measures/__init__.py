"""The scores of each estimator, with their intervals and paired tests. The measures are declared here."""
