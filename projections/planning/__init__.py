"""How many cases are worth evaluating, given what a case and a wrong decision cost."""
