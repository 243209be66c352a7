"""One module for each family of commands. `cli/main.py` lists them."""
