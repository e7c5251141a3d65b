"""Stage 7: what one fitted model says: estimates, predictions and diagnostics."""
