"""From the human reference and the models' values to the tables in results/."""
