# %% Solution 1a
def slope(f, x):
    nudge = 1e-6  # a millionth; with a far smaller one, rounding would swallow the change
    return (f(x + nudge) - f(x)) / nudge


# %% Solution 1b
# The inside is s = u·v + u = -6, and the slope of s² is 2s = -12.
u_gradient = -12 * -4 + -12 * 1  # one share through u·v, and one through + u
v_gradient = -12 * 2

# %% Solution 1c
# The local slope of w·x for w is x, and anything times 0 is 0.
guess = "zero"


# %% Solution 1d
def both_passes(a, b):
    product = a * b
    square = a**2
    total = product + square  # and L is total**2

    total_grad = 2 * total
    product_grad = total_grad * 1
    square_grad = total_grad * 1
    a_grad = product_grad * b
    b_grad = product_grad * a
    a_grad += square_grad * 2 * a  # the second share is added to the first
    return a_grad, b_grad


# %% Solution 1e
def gradient(f, numbers):
    values = [tg.Value(number) for number in numbers]
    f(values).backward()
    return [value.grad for value in values]
