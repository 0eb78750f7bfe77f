"""From a trace to estimates with standard errors, and from those to verdicts."""
