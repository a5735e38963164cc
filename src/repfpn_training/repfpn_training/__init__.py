"""Training, evaluation and export of YOLOv7-RepFPN."""
