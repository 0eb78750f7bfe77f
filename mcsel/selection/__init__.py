"""Choosing a size and a stopping time for the user's own data, with the code that studies run."""
