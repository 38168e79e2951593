"""What the base offers and the head does not."""
