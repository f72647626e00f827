# %% [markdown]
# # 1. The chain rule, on single numbers
#
# A gradient answers one question: if I nudge this number, how much does the result move?
# A `Value` remembers how it was computed, and that is all it takes to find out.
# This lesson needs no data.

# %%
import tinygrad_edu as tg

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
# Start with 1 at the result, and multiply by each slope on the way back up.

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
