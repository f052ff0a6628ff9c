"""Reading and writing files, and what is said in the terminal. Nothing here knows of studies."""
