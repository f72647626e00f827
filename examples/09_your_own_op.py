# %% [markdown]
# # 9. Your own op, and your own layer
#
# An op is a function and a rule. The rule is handed `g`, the gradient of the output, and returns
# the gradient of the input. Every built-in op is made in just this way. The data is generated.

# %%
import numpy as np

import tinygrad_edu as tg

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
tg.draw(arctan(3 * x), "09_graph.svg")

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
tg.plot_fit(history).figure.savefig("09_fit.png")

# %% [markdown]
# **Try it.** Write `hypot(a, b)`. It has two inputs, so it needs two rules.
