"""The runtimes that can run a bundle's graph."""
