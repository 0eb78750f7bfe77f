"""Machines, losses and optimisers: what is trained, and how."""
