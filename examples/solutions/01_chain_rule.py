# %% Solution 1a
def slope(f, x):
    nudge = 1e-6
    return (f(x + nudge) - f(x)) / nudge


# %% Solution 1b
# The inside is s = u·v + u = -6, and the slope of s² is 2s = -12.
u_gradient = -12 * -4 + -12 * 1  # one share through u·v, and one through + u
v_gradient = -12 * 2
