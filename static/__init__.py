"""The participant's page: ES modules and CSS, served as they are."""
