"""From text to counts."""
