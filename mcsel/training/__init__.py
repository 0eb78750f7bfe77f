"""Gradient descent, its limit, and the effective complexity along the way."""
