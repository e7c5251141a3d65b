"""Stage 1: arrays, derivatives, special functions and linear algebra, with no statistics."""
