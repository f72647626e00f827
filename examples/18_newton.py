# %% [markdown]
# # 18. Second derivatives, and Newton's method
#
# A backward pass is only more arithmetic. So it can be a graph too, and be differentiated in its
# turn. The data is the heights of lesson 2 and the Titanic of lesson 5.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close

x = tg.Value(2, name="x")
(slope,) = tg.gradients(x**3, [x])
(bend,) = tg.gradients(slope, [x])
print(f"At 2, x^3 has slope {slope:g} and second derivative {bend:g}")
tg.draw(slope, "18_gradient_graph.svg")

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
    print(f"{name:>5}: {weight:7.4f} +/- {np.sqrt(variance):.4f}")

# %% [markdown]
# **Try it.** A net has a million weights. How large is its Hessian, and what does that tell you
# about why nets are trained by descent?

# %% [markdown]
# ## Exercises
#
# **18a.** Write Newton's method for a function of one number. Take `steps` steps from `x`, and
# return where you end. `tg.grad(f)` is a function, so it has a `tg.grad` too.


# %% Answer 18a
def minimise(f, x, steps):
    raise NotImplementedError


# %%
with exercise("18a"):
    hint = "With one number, solving with the Hessian is a division."
    expect_close("first step on x⁴", minimise(lambda x: x**4, 3.0, 1), 2, hint)
    expect_close(
        "minimum of eˣ − 2x", minimise(lambda x: tg.exp(x) - 2 * x, 0.0, 6), np.log(2), hint
    )

# %% [markdown]
# **18b.** Lesson 5 used a rate of 4. Near the best weights `p`, how large could the rate be before
# descent on `titanic_loss` stops settling?

# %% Answer 18b
largest_rate = ...

# %%
with exercise("18b", largest_rate):

    def settles(rate):
        nearby = p + 0.001
        for _ in range(200):
            nearby = nearby - rate * tg.grad(titanic_loss)(nearby)
        return np.abs(nearby - p).max() < 0.01

    expect(
        largest_rate > 0 and settles(0.95 * largest_rate), "Just below it, descent does not settle."
    )
    expect(not settles(1.05 * largest_rate), "A larger rate still settles.")
