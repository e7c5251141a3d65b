"""Formulas and expressions. They are parsed and evaluated here, and never executed."""
