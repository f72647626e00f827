# %% [markdown]
# # 10. Second derivatives, and Newton's method
#
# A backward pass is only more arithmetic. So it can be a graph too, and be differentiated in its
# turn. The data is the two tables that ship with tinygrad_edu.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data

x = tg.Value(2, name="x")
(slope,) = tg.gradients(x**3, [x])
(bend,) = tg.gradients(slope, [x])
print(f"At 2, x³ has slope {slope:g} and second derivative {bend:g}")
tg.draw(slope, "10_gradient_graph.svg")

# %% [markdown]
# The Hessian holds all the second derivatives: how the loss curves in each direction. Here is the
# narrow valley of lesson 3 in two numbers. The steep direction sets the limit on the rate.

# %%
heights, weights = data.heights()


def line_loss(p):
    return tg.nn.mse(p[0] * heights + p[1], weights)


gentle, steep = np.linalg.eigvalsh(tg.hessian(line_loss)([0, 0]))
print(f"Curvatures {gentle:.4f} and {steep:.2f}: the rate must stay below 2 / {steep:.2f}")

# %% [markdown]
# Newton's method needs no rate. It fits a bowl to the loss where it stands, and jumps to the bottom
# of that bowl. A squared error is a bowl, so one jump is enough.


# %%
def newton_step(loss, p):
    return p - np.linalg.solve(tg.hessian(loss)(p), tg.grad(loss)(p))


m, c = newton_step(line_loss, np.zeros(2))
print(f"After one step, m = {m:.7f} and c = {c:.7f}")

# %% [markdown]
# Cross-entropy is only nearly a bowl, so it takes a few. The right digits double at each.

# %%
people, survived = data.titanic()


def titanic_loss(p):
    return tg.nn.binary_cross_entropy_with_logits(people @ p[1:] + p[0], survived)


p = np.zeros(6)
for step in range(1, 6):
    p = newton_step(titanic_loss, p)
    print(f"Step {step}: bias {p[0]:.4f}, gradient {np.linalg.norm(tg.grad(titanic_loss)(p)):.0e}")

# %% [markdown]
# Where the loss curves sharply, the data pins a weight down. That is what a standard error is, and
# it is how `tg.LogisticRegression` finds its own.

# %%
covariance = np.linalg.inv(len(people) * tg.hessian(titanic_loss)(p))
for name, weight, variance in zip(
    data.TITANIC_FEATURES, p[1:], covariance.diagonal()[1:], strict=True
):
    print(f"{name:>5}: {weight:7.4f} ± {np.sqrt(variance):.4f}")

# %% [markdown]
# **Try it.** A net has a million weights. How large is its Hessian, and what does that tell you
# about why nets are trained by descent?
