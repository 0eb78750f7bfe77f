"""Compiled inner loops. They work on tiles: arrays with one row per quantity and one column per example."""
