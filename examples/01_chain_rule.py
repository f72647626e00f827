# %% [markdown]
# # 1. The chain rule, on single numbers
#
# A gradient answers one question: if I nudge this number, how much does the result move?
# A `Value` remembers how it was computed, and that is all it takes to find out.
# This lesson needs no data.

# %%
import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect_close, no_autodiff

w, x, b = tg.Value(2, name="w"), tg.Value(3, name="x"), tg.Value(-1, name="b")
z = (w * x + b).named("z")
y = (z**2).named("y")

y.backward()
print(f"y = {y:g}, and its gradients are w: {w.grad:g}, x: {x.grad:g}, b: {b.grad:g}")

# %% [markdown]
# Is that true? Nudge `w`, and watch `y`.

# %%
nudge = 1e-6
moved = ((2 + nudge) * 3 - 1) ** 2 - (2 * 3 - 1) ** 2
print(f"Nudging w moves y {moved / nudge:.3f} times as far.")

# %% [markdown]
# Backprop did not nudge anything. Each op knows only its own slope, which is on its edge below.
# Start with 1 at the result, and multiply by each slope on the way back.

# %%
tg.draw(y, "01_graph.svg")

# %% [markdown]
# When a number is used twice, it moves the result along both paths, and the two shares add up.

# %%
a = tg.Value(3, name="a")
f = (a**2 + tg.sin(a)).named("f")
print(tg.explain(f, a))

# %% [markdown]
# **Try it.** Step through the backward pass with the quiz switched on. Why must a node wait for
# all of its shares before it passes anything on?

# %%
tg.explore(f, "01_explorer.html")

# %% [markdown]
# ## Exercises
#
# Write your answer in its cell, and run it. Then run the cell below it, which marks your answer.
#
# **1a.** Write `slope(f, x)`, which finds the slope of any function `f` at `x` by nudging `x`.


# %% Answer 1a
def slope(f, x):
    raise NotImplementedError


# %%
with exercise("1a"), no_autodiff():
    hint = "Divide how far f moves by how far x moves, and keep the nudge small."
    expect_close("slope of x³ at 2", slope(lambda x: x**3, 2.0), 12, hint, rtol=0.01)
    expect_close("slope of 1/x at 0.5", slope(lambda x: 1 / x, 0.5), -4, hint, rtol=0.01)

# %% [markdown]
# **1b.** Let `g = (u·v + u)²`, with `u = 2` and `v = -4`. Work out both gradients on paper.

# %% Answer 1b
u_gradient = ...
v_gradient = ...

# %%
with exercise("1b", u_gradient, v_gradient):
    u, v = tg.Value(2), tg.Value(-4)
    ((u * v + u) ** 2).backward()
    with no_autodiff():
        expect_close("gradient of v", v_gradient, v.grad, "Multiply the slopes along its path.")
        expect_close("gradient of u", u_gradient, u.grad, "It is used twice, so it has two paths.")
