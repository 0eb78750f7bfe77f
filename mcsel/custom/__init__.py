"""Users' own machines, losses, problems and criteria."""
