"""Times of programs on systems, predicted by similarity."""
