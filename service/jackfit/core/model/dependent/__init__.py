"""Likelihoods whose rows are not independent: random effects and ARMA errors."""
