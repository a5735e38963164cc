"""TensorRT 10.3 to 11: building an engine, caching it and running it."""
