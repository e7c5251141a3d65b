"""Stage 2: formulas and expressions. They are parsed and evaluated here, and never executed."""
