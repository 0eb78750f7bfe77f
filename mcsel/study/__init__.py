"""What a study file says, and what follows from it alone."""
