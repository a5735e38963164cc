"""Readers of labelled frames, a file for each format."""
