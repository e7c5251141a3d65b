"""Stage 8: the criteria, and the comparison of candidates by them."""
