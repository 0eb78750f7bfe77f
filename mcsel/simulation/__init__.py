"""Replicates of a study: drawn, trained and measured against P, on Dask workers."""
