"""Sources of frames, and the files that results are written to."""
