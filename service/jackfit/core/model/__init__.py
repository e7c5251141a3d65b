"""Stage 4: a candidate and the data make a likelihood."""
