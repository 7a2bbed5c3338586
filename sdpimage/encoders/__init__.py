"""Windows to images."""
