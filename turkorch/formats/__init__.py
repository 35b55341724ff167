"""Other platforms' exports, read as answers."""
