"""An answer as plots, HTML and CSV. A report is a pure function of the answer and its figures.

Each kind of answer is turned into the plain `parts` of a page, which one template lays out.
"""
