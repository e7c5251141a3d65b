"""What leaving out each unit gives, without a refit for every one.

The fit t maximises L, and deletion i maximises L - l_i. Its estimate is t_-i, its *held-out* term
is l_i(t_-i), and its *gain* is d_i = (L - l_i)(t_-i) - (L - l_i)(t). The scores are
jic = -2 (L(t) - sum d_i) and cv1 = -2 sum l_i(t_-i). Read the modules in this order:

    influence       the fit's curvature, and each unit's score and leverage in whitened coordinates
    deletions       which route finds the deletions
    hat             the exact formulas of a normal linear model
    refit           Newton's method for each deletion
    taylor, secant  all deletions at once, with L replaced by its Taylor polynomial
    scalar          the same in one unknown, where a row has one linear predictor
    by_level        the same in a few unknowns, where a factor has many levels
    routes          which of those is tried first, and which next
    error_control   how wrong that may be, and which units are refitted to make it right
    audit           the same by sampling, where there are many parameters
    identifiability, separation   units that the others cannot predict
"""
