"""Stage 6: the maximum with each unit left out in turn."""
