"""An answer as plots, HTML and CSV. A report is a pure function of the answer and its plot data."""
