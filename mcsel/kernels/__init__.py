"""Compiled inner loops. They work on blocks: arrays with one row per quantity and one column per example."""
