# %% [markdown]
# # 17. Your own op, and your own layer
#
# An op is a function and a rule. The rule is handed `g`, the gradient of the output, and returns
# the gradient of the input. Every built-in op is made in just this way. The data is generated.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, no_autodiff

arctan = tg.Op("arctan", np.arctan, lambda g, out, x: g / (1 + x**2), elementwise=True)
print("The rule is right:", tg.gradcheck(arctan, [-2, 0, 0.5]))

# %% [markdown]
# `gradcheck` nudges each input, as we did in the first lesson. It catches a slip at once.

# %%
slip = tg.Op("slip", np.arctan, lambda g, out, x: g / (1 + x), elementwise=True)
try:
    tg.gradcheck(slip, 2.0)
except AssertionError as error:
    print(error)

# %% [markdown]
# That one rule is enough for second derivatives, derivations and the labels in pictures. For
# those it is run on tensors, so write it with operators and the functions that `tg` has too.

# %%
print(f"The second derivative at 1 is {tg.grad(tg.grad(arctan))(1.0):g}")
x = tg.Value(2, name="x")
tg.draw(arctan(3 * x), "17_graph.svg")

# %% [markdown]
# A layer needs no rule at all. Keep its parameters in attributes, and write the forward pass.
# This one adds a learned correction to its input, so the gradient always has a clear way back.


# %%
class Residual(tg.nn.Module):
    def __init__(self, width):
        self.linear = tg.nn.Linear(width, width)
        self.gain = tg.Parameter(0.1, name="gain")

    def forward(self, x):
        return x + self.gain * arctan(self.linear(x))


tg.seed(0)
inputs = np.linspace(-3, 3, 100)[:, None]
net = tg.nn.Sequential(tg.nn.Linear(1, 8), Residual(8), Residual(8), tg.nn.Linear(8, 1))
history = tg.fit(net, inputs, np.sin(2 * inputs))
print(f"Fitting a sine wave, the loss fell from {history.loss[0]:.2f} to {history.loss[-1]:.1g}")

# %% [markdown]
# ## Exercises
#
# **17a.** Make an op for the length `sqrt(a² + b²)`. It has two inputs, so it needs two rules, and
# each is called as `rule(g, out, a, b)`.

# %% Answer 17a
length = ...  # tg.Op("length", the function, the rule for a, the rule for b, elementwise=True)

# %%
with exercise("17a", length):
    expect(isinstance(length, tg.Op), "Make it with tg.Op.")
    a, b = tg.Value(3), tg.Value(-4)
    expect_close("length of (3, -4)", length(a, b), 5)
    with no_autodiff():
        for rule in filter(None, length.rules):
            rule(*np.array([1.0, 5, 3, -4]))
    (10 * length(a, b)).backward()
    hint = "A rule returns g times the op's own slope."
    expect_close("gradient of a", a.grad, 6, hint)
    expect_close("gradient of b", b.grad, -8, hint)

# %% [markdown]
# **17b.** Write a layer that is a ReLU for positive inputs, and multiplies negative ones by a slope
# that it learns. The slope starts at 0.25. `tg.where(condition, a, b)` chooses for each element.


# %% Answer 17b
class LearnedLeak(tg.nn.Module):
    def __init__(self):
        raise NotImplementedError

    def forward(self, x):
        raise NotImplementedError


# %%
with exercise("17b"):
    layer = LearnedLeak()
    expect(len(layer.parameters()) == 1, "Keep the slope in an attribute, as a tg.Parameter.")
    outputs = layer(tg.Tensor([-4.0, -2.0, 3.0]))
    expect_close("output", outputs, [-1, -0.5, 3])
    outputs.sum().backward()
    expect_close(
        "slope's gradient", np.sum(layer.parameters()[0].grad or 0), -6, "Use it in forward."
    )
