"""Stage 5: the maximum of a likelihood."""
