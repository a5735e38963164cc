"""Scoring a model, and showing where it is wrong."""
