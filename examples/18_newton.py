# %% [markdown]
# # 18. Side trip: Newton's method
#
# Every optimiser so far has needed a rate, and we have found it by trial. Could the loss itself
# tell us how far to step?
#
# Here is the line of [lesson 2](02_height_and_weight.py) again, with its slope and its intercept in
# one array. Recall that `tg.grad(f)` makes a new function, which gives the gradient of `f`. We take
# 1,000 steps of descent, at almost the largest rate that does not diverge.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

heights, weights = data.heights()


def line_loss(line):
    return nn.mse(line[0] * heights + line[1], weights)


line = np.zeros(2)
for _ in range(1000):
    line = line - 0.03 * tg.grad(line_loss)(line)
print(f"After 1,000 steps, m = {line[0]:.1f} and c = {line[1]:.1f}")

# %% [markdown]
# The best line has $m = 17.0$ and $c = -31.2$, so $c$ has not gone even half way. By the end of
# this lesson we will get there in one step, with no rate, and without standardising.
#
# ## The slope of the slope
#
# A slope says which way is down, but not how far away the bottom is. For that we need to know how
# fast the slope is changing. That is the second derivative $L''$, the **curvature** of
# [lesson 3](03_learning_rate.py).
#
# Say that the slope is $-6$ where we stand, and that it rises by 2 for each unit that we move. Then
# it will reach 0 after 3 units. In general, after a step $d$, the slope is about
#
# $$
# L'(w + d) \approx L'(w) + L''(w)\,d
# $$
#
# At the bottom, the slope is 0. Set the right side to 0, and solve for $d$:
#
# $$
# d = -\frac{L'(w)}{L''(w)}
# $$
#
# This is **Newton's method**. It is descent with the rate $1 / L''$, chosen afresh at each step. On
# a parabola the curvature is the same everywhere, so the step lands exactly on the bottom. On other
# curves it lands nearby, and we step again.
#
# Try it on $L = w - \log w$, whose bottom is at $w = 1$. Here $L' = 1 - 1/w$ and $L'' = 1/w^2$. At
# $w = 0.5$ they are $-1$ and 4, so the step is $0.25$. From any $w$, it is
#
# $$
# d = \Bigl(\frac1w - 1\Bigr)\,w^2 = w - w^2
# $$
#
# That takes us to $w + d = 2w - w^2$. The error, which was $1 - w$, becomes
#
# $$
# 1 - (2w - w^2) = (1 - w)^2
# $$
#
# Each step *squares* the error. From 0.5 it goes to 0.25, 0.06, 0.004, 0.00002 and 0.0000000002.
# The number of right digits doubles every time, where descent only ever multiplies the error by a
# fixed factor.
#
# ## Backprop through backprop
#
# Where do we get a second derivative? A backward pass is only more arithmetic: products and sums.
# So the engine can record it as a graph, like any other calculation, and then go backwards through
# that.
#
# `tg.gradients(y, [x])` does so. It returns a list of gradients, one for each tensor that you name,
# and each is a tensor with a graph of its own. For $x^3$ at 4, we expect $3x^2 = 48$, and then
# $6x = 24$.

# %%
x = tg.Value(4, name="x")
(slope,) = tg.gradients(x**3, [x])  # the one item of the list
(bend,) = tg.gradients(slope, [x])
print(f"At 4, x^3 has slope {slope:g} and second derivative {bend:g}")
tg.draw(slope, "18_gradient_graph.svg")

# %% [markdown]
# The dashed boxes are the ops that the backward pass ran. They lead from $x$ to the slope, so the
# slope is one more function of $x$. For the same reason, the function that `tg.grad` makes can be
# given to `tg.grad` again. Here is our example at $w = 0.5$.


# %%
def dip(w):
    return w - tg.log(w)


print(f"L' = {tg.grad(dip)(0.5):g} and L'' = {tg.grad(tg.grad(dip))(0.5):g}")

# %% [markdown]
# **18a. Newton on one number.** `f` is a function of one number. Take `steps` steps of Newton's
# method from `x`, and return where you end.


# %% Answer 18a
def minimise(f, x, steps):
    raise NotImplementedError


# %%
with exercise("18a"):
    start, level = fresh.uniform(2, 4), fresh.uniform(1.5, 2.5)
    hint = "A step is minus the slope, divided by the curvature."
    expect_close("first step on x**4", minimise(lambda x: x**4, start, 1), start * 2 / 3, hint)
    hint = "Find the slope and the curvature afresh at each step."
    found = minimise(lambda x: tg.exp(x) - level * x, 0.0, 7)
    expect_close("place after 7 steps", found, np.log(level), hint)

# %% [markdown]
# ## More than one weight
#
# With two weights there are two slopes, and each changes as either weight moves. That makes four
# second derivatives. Take this loss:
#
# $$
# L = a^2 + ab + b^2 - 3a
# $$
#
# Its slopes are
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial a} &= 2a + b - 3 \\
# \frac{\partial L}{\partial b} &= a + 2b
# \end{aligned}
# $$
#
# The first rises by 2 for each unit of $a$, and by 1 for each unit of $b$. The second rises by 1
# and by 2. We write these in a matrix, with a row for each slope and a column for each weight. It
# is called the **Hessian**:
#
# $$
# H = \begin{pmatrix} 2 & 1 \\ 1 & 2 \end{pmatrix}
# $$
#
# A step $d$ now has two parts, and it changes the gradient $g$ by the matrix product $Hd$. As
# before, we want the new gradient to be 0:
#
# $$
# g + Hd = 0
# $$
#
# At $(0, 0)$ the gradient is $(-3, 0)$. So this is a pair of simultaneous equations:
#
# $$
# \begin{aligned}
# 2d_a + d_b &= 3 \\
# d_a + 2d_b &= 0
# \end{aligned}
# $$
#
# The answer is $d = (2, -1)$. Notice that $b$ moves, although its own slope is 0. The Hessian knows
# that moving $a$ will change it.
#
# `tg.hessian(f)` makes a function that gives $H$, by one backward pass through each slope.
# `np.linalg.solve(H, v)` solves the equations $Hd = v$, however many there are.


# %%
def newton_step(loss, place):
    H, g = tg.hessian(loss)(place), tg.grad(loss)(place)
    return place + np.linalg.solve(H, -g)


def bowl(place):
    a, b = place
    return a**2 + a * b + b**2 - 3 * a


print("H =", tg.hessian(bowl)(np.zeros(2)).tolist())
print("The bottom of the bowl is at", newton_step(bowl, np.zeros(2)))

m, c = newton_step(line_loss, np.zeros(2))
print(f"After one step, m = {m:.7f} and c = {c:.7f}")

# %% [markdown]
# The engine agrees with our working. And a line's squared error is a bowl of just this kind, so one
# step finds the best line, to every digit.
#
# ## When the loss is not a bowl
#
# The cross-entropy of [lesson 5](05_titanic.py) is only roughly a bowl, so it takes a few steps.
# Here `p` holds the parameters of the Titanic's neuron: the bias, and then the five weights. We
# print the length of the gradient, which `np.linalg.norm` gives, and which is 0 at the bottom.

# %%
people, survived = data.titanic()


def titanic_loss(p):
    return nn.binary_cross_entropy_with_logits(people @ p[1:] + p[0], survived)


p, by_newton = np.zeros(6), []
for step in range(1, 6):
    p = newton_step(titanic_loss, p)
    by_newton.append(titanic_loss(p).item())
    length = np.linalg.norm(tg.grad(titanic_loss)(p))
    print(f"Step {step}: bias {p[0]:.4f}, gradient {length:.0e}")

# %% [markdown]
# Watch the powers of ten: near the bottom, they roughly double at each step. Now let descent try,
# from the same start, at a rate of 4.

# %%
place, by_descent = np.zeros(6), []
for _ in range(40):
    place = place - 4 * tg.grad(titanic_loss)(place)
    by_descent.append(titanic_loss(place).item())
print(f"After 2 steps of Newton: {by_newton[1]:.4f}")
print(f"After 40 of descent: {by_descent[-1]:.4f}")
runs = {"descent": by_descent, "Newton": by_newton}
picture = tg.plot_loss(runs)
picture.set_xlabel("step")
picture.figure.savefig("18_race.svg")

# %% [markdown]
# Two of Newton's steps do more than 40 of descent.
#
# ## What the Hessian says about descent
#
# In lesson 3 we measured the narrow valley by trying every direction. The Hessian gives its shape
# at once. Go back to our small bowl, and take the step $d = (1, 1)$ from its bottom. The gradient
# was 0, and has changed by $Hd$, so it is now $(3, 3)$. It points straight away from the bottom. So
# along this direction, the bowl is a parabola with a curvature of 3. After the step $(1, -1)$
# instead, the gradient is $(1, -1)$, so that way the curvature is 1.
#
# A direction that $H$ only stretches, and does not turn, is called an **eigenvector**, and the
# stretch is its **eigenvalue**. A Hessian has as many such directions as there are weights, all at
# right angles. Along one whose curvature is $k$, a step of descent multiplies the distance from the
# bottom by
#
# $$
# 1 - \eta k
# $$
#
# For descent to settle, this must lie between $-1$ and 1 for *every* direction.
# `np.linalg.eigvalsh` gives the eigenvalues of a Hessian, from the smallest to the largest.

# %%
print("The bowl:", np.linalg.eigvalsh(tg.hessian(bowl)(np.zeros(2))))
gentle, steep = np.linalg.eigvalsh(tg.hessian(line_loss)(np.zeros(2)))
print(f"The line: {gentle:.4f} and {steep:.2f}")
print(f"At a rate of 0.03, the factors are {1 - 0.03 * gentle:.4f} and {1 - 0.03 * steep:.2f}")

# %% [markdown]
# There is the valley, in two numbers. One direction curves thousands of times as sharply as the
# other. Its factor is already close to $-1$, so the rate can hardly be raised, and yet the other
# factor is barely below 1. Newton's method gives each direction the rate that suits it.
#
# **18b. The speed limit.** Near the best parameters `p`, how large can the rate be before descent
# on `titanic_loss` stops settling? Set `largest_rate`, to within 3%.

# %% Answer 18b
largest_rate = ...


# %%
def settles(rate):
    nearby = p + 0.001
    for _ in range(200):
        nearby = nearby - rate * tg.grad(titanic_loss)(nearby)
    return np.abs(nearby - p).max() < 0.01


with exercise("18b", largest_rate):
    expect(largest_rate > 0, "A rate is above 0.")
    hint = "Just below your rate, descent does not settle. Which direction sets the limit?"
    expect(settles(0.95 * largest_rate), hint)
    hint = "A larger rate still settles. At what rate does a factor reach -1?"
    expect(not settles(1.05 * largest_rate), hint)

# %% [markdown]
# ## Why nets do not use it
#
# A net with a million weights has a Hessian of a million million numbers. That is 8,000 gigabytes,
# and it takes a million backward passes to fill, for each step. So Newton's method is for models
# with few weights, where it is the usual choice. For nets we make do with cheap guesses at a rate
# for each weight, such as Adam's. There is a second reason too, which you will find in 18c.
#
# ## Exercises
#
# **18c. Near a hilltop.** The loss is $\cos w$, which has a top at 0 and a bottom at $\pi$.
# Newton's method starts at $w = 0.5$. Where does it end?

# %% Answer 18c
guess = ...  # "top", "bottom" or "far away"

# %%
with exercise("18c", guess):
    ends = np.array([0.5])
    for _ in range(10):
        ends = newton_step(lambda w: tg.cos(w).sum(), ends)
    seen = "top" if abs(ends[0]) < 0.01 else "bottom" if abs(ends[0] - np.pi) < 0.01 else "far away"
    expect(guess == seen, "What sign has the curvature at 0.5? So which way is the first step?")
    print("It climbs to the top. It seeks a slope of 0, and where the curvature is")
    print("negative, that lies uphill. A net's loss curves down in many directions.")

# %% [markdown]
# **18d. A Hessian by hand.** The loss is $a^3 b + b^2$. Work out its Hessian on paper, and return
# it as a list of two rows, with $a$ first in both the rows and the columns. Three significant
# figures are enough.


# %% Answer 18d
def hessian_by_hand(a, b):
    raise NotImplementedError


# %%
with exercise("18d"):
    at = fresh.uniform(1.5, 3, 2)
    right = tg.hessian(lambda w: w[0] ** 3 * w[1] + w[1] ** 2)(at)
    with no_autodiff():
        yours = hessian_by_hand(*at)
    hint = "Find both slopes first. Then differentiate each of them by a, and by b."
    expect_close("Hessian", yours, right, hint, rtol=5e-3)

# %% [markdown]
# **18e. Curvature without the Hessian.** Often we need only the product $Hd$, which says how the
# gradient changes along a direction $d$. Write `hessian_times(loss, place, d)`, which returns it.
# `place` and `d` are arrays of the same length, and `loss(place)` is one number. The check uses
# 50,000 weights, so you cannot build $H$.
#
# There are two ways. You can nudge `place` along $d$. Or you can notice that the dot product
# $g \cdot d$ is one number, and ask what *its* gradient is. Three significant figures are enough.


# %% Answer 18e
def hessian_times(loss, place, d):
    raise NotImplementedError


# %%
with exercise("18e"):
    at, direction = fresh.uniform(1, 2, (2, 50_000))
    yours = hessian_times(lambda w: (w**3).sum() + w.sum() ** 2 / 1e4, at.copy(), direction.copy())
    right = 6 * at * direction + 2 * direction.sum() / 1e4
    hint = "It is the change in the gradient, for each unit that you move along d."
    expect_close("product", yours, right, hint, rtol=5e-3)

# %% [markdown]
# ## What to remember
#
# - Curvature is how fast the slope changes. With several weights it is a matrix, the Hessian.
# - A backward pass is a graph too, so backprop can find second derivatives.
# - Newton's method steps to where the slope would be 0. It needs no rate, and near the bottom it
#   doubles the right digits at each step.
# - The sharpest curvature limits the rate of descent, and the gentlest sets its pace.
# - For a large net the Hessian costs too much, and Newton's step may lead uphill.
