# %% [markdown]
# # 3. The learning rate, and why we standardise
#
# In [lesson 2](02_height_and_weight.py) the loss fell to about 8, and levelled off. **Had we found
# the best line?**
#
# Here is the training loop, as a function that we can call with any inputs `x` and any rate. It
# returns the loss at each step, and the path that $m$ and $c$ took. `path[-1]` is where they ended.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

heights, weights = tg.data.heights()


def descend(x, rate, steps, start=(0, 0)):
    m, c = tg.Value(start[0]), tg.Value(start[1])
    losses, path = [], [start]
    for _ in range(steps):
        loss = ((m * x + c - weights) ** 2).mean()
        m.grad = c.grad = 0
        loss.backward()
        m.data -= rate * m.grad
        c.data -= rate * c.grad
        losses.append(loss.item())
        path.append((m.item(), c.item()))
    return losses, path


# %% [markdown]
# A straight line is one of the few models whose best parameters can be had from a formula. NumPy's
# `np.polyfit(x, y, 1)` uses it, so for once we can look up the right answer.

# %%
losses, path = descend(heights, rate=0.0001, steps=1000)
m, c = path[-1]
print(f"Descent: m = {m:.2f}, c = {c:.2f}, loss {losses[-1]:.2f}")

m, c = np.polyfit(heights, weights, 1)
lowest = np.mean((m * heights + c - weights) ** 2)
print(f"The best: m = {m:.2f}, c = {c:.2f}, loss {lowest:.2f}")

# %% [markdown]
# We were nowhere near. The best line is much steeper, and has less than a quarter of our loss.
# Descent had not arrived. It had only slowed to a crawl.
#
# The cure seems plain: take larger steps. Let us try 0.04, which still looks like a small number.

# %%
losses, path = descend(heights, rate=0.04, steps=30)
for step in [0, 1, 2, 3, 29]:
    print(f"Step {step:2}: m = {path[step][0]:.1f}, loss {losses[step]:,.0f}")

# %% [markdown]
# Now $m$ leaps from side to side, further each time, and the loss explodes. We say that training
# has **diverged**. To see why, we need a loss so plain that we can follow every step.
#
# ## Descent on a parabola
#
# Take one parameter $w$, and a loss whose bottom is at 0:
#
# $$
# L = \tfrac{1}{2} k w^2
# \qquad
# \frac{\partial L}{\partial w} = kw
# $$
#
# The number $k$ is the slope of the slope, or second derivative. We call it the **curvature**. A
# large $k$ makes a tight curve with steep sides. One step of descent, at the rate $\eta$, gives
#
# $$
# \begin{aligned}
# w &\leftarrow w - \eta k w \\
# &= (1 - \eta k)\, w
# \end{aligned}
# $$
#
# So **each step multiplies the distance from the bottom by the same factor**, $1 - \eta k$.
# Everything follows from that factor. Let $k = 4$, and start from $w = 10$.
#
# | Rate | Factor | Path of $w$ | It |
# |---|---|---|---|
# | 0.025 | 0.9 | 10, 9, 8.1 | crawls |
# | 0.125 | 0.5 | 10, 5, 2.5 | closes in |
# | 0.25 | 0 | 10, 0, 0 | lands at once |
# | 0.45 | -0.8 | 10, -8, 6.4 | zigzags in |
# | 0.55 | -1.2 | 10, -12, 14.4 | diverges |
#
# Let the engine take those steps. Given a dict, `tg.plot_loss` draws a curve for each entry.

# %%
curves = {}
for rate in [0.025, 0.125, 0.45, 0.55]:
    w, curve = tg.Value(10), []
    for step in range(10):
        loss = 0.5 * 4 * w**2
        w.grad = 0
        loss.backward()
        w.data -= rate * w.grad
        curve.append(loss.item())
        if step == 1:
            print(f"At rate {rate}, two steps take w to {w:.1f}")
    curves[f"rate {rate}"] = curve
picture = tg.plot_loss(curves)
picture.set_xlabel("step")
picture.figure.savefig("03_rates.svg")

# %% [markdown]
# The numbers match the table. On a log scale, a steady factor makes a straight line, and three of
# these go down. Notice that 0.45 does worse than 0.125: a larger rate is not always a faster one.
#
# The distance shrinks only while the factor lies between -1 and 1. Put $1 - \eta k > -1$, and you
# have the speed limit of gradient descent:
#
# $$
# \eta < \frac{2}{k}
# $$
#
# Most smooth losses look like a parabola near the bottom, so this is a good guide far beyond our
# example.
#
# ## A narrow valley
#
# With one parameter we would find a good rate, and be done. With two, the loss is a landscape, in
# which $m$ and $c$ give your place and the loss is your altitude. And a landscape can curve by
# different amounts in different directions.
#
# Start at the best line, and add $u$ to $m$ and $v$ to $c$. Each row's error $e$ changes by
# $ux + v$, so its square becomes
#
# $$
# e^2 + 2e(ux + v) + (ux + v)^2
# $$
#
# Take the mean over the rows. The first term gives the lowest loss. The second holds the two
# gradients of lesson 2:
#
# $$
# \begin{aligned}
# & u \cdot \frac{2}{n} \sum_i e_i x_i + v \cdot \frac{2}{n} \sum_i e_i \\[6pt]
# &= u \, \frac{\partial L}{\partial m} + v \, \frac{\partial L}{\partial c}
# \end{aligned}
# $$
#
# At the bottom both gradients are 0. So the loss rises by the third term alone:
#
# $$
# \text{rise} = \text{mean of } (ux + v)^2
# $$
#
# By Pythagoras, the move has the length $\sqrt{u^2 + v^2}$. Our heights are all close to 5.6, so
# try two moves of about length 1, in which one part is about 5.6 times the other.
#
# - With $u = 0.98$ and $v = 0.18$, every prediction goes up by about 5.7. The loss rises by
#   about 32.
# - With $u = 0.18$ and $v = -0.98$, the two changes nearly cancel, since $0.18 \cdot 5.6$ is
#   about 1. The predictions hardly move, and nor does the loss.
#
# On a parabola, a move of length 1 from the bottom gives a rise of $\frac{1}{2}k$. So we can
# measure the curvature in every direction. `np.linspace(a, b, n)` gives `n` evenly spaced numbers
# from `a` to `b`, which here are angles from 0 to $\pi$. The cosine and sine of each make a move of
# length 1.

# %%
curvatures = []
for angle in np.linspace(0, np.pi, 5000):
    u, v = np.cos(angle), np.sin(angle)
    curvatures.append(2 * np.mean((u * heights + v) ** 2))

steep, gentle = max(curvatures), min(curvatures)
print(f"The curvature runs from {gentle:.3f} to {steep:.1f}")
print(f"So the rate must be under {2 / steep:.4f}")
for rate in [0.031, 0.032]:
    losses, path = descend(heights, rate, steps=500)
    print(f"Rate {rate} ends with a loss of {losses[-1]:.3g}")

# %% [markdown]
# The limit is just where we derived it: 0.031 is safe, and 0.032 diverges. (Python writes
# $2.53 \times 10^{25}$ as `2.53e+25`.)
#
# One direction curves nearly 6,000 times as much as another. The loss is a long, narrow valley,
# with steep walls and an almost level floor. Let us draw a map of it, with **contours**, which join
# places of equal loss. You need not study the next cell. It finds two contours, and hands them to
# `tg.plot_points`, which draws pairs of numbers as dots.


# %%
def map_of(x, path):
    m, c = np.polyfit(x, weights, 1)
    angle = np.linspace(0, 2 * np.pi, 300)
    dots = {}
    for rise in [5, 20]:
        u = np.sqrt(rise) * np.cos(angle) / x.std()
        v = np.sqrt(rise) * np.sin(angle) - u * x.mean()
        dots[f"lowest loss + {rise}"] = list(zip(m + u, c + v, strict=True))
    picture = tg.plot_points(dots | {"path": path, "bottom": [(m, c)]})
    picture.set_title("Contours of the loss")
    picture.set_xlabel("m")
    picture.set_ylabel("c")
    return picture


losses, path = descend(heights, rate=0.005, steps=300)
map_of(heights, path).figure.savefig("03_valley.svg")

# %% [markdown]
# The path sets out from $(0, 0)$, and drops to the valley's floor in a few steps. There its dots
# pile up. Some 300 steps have hardly begun the long walk to the bottom.
#
# We are trapped. **The steepest direction limits the rate, and the gentlest decides how long we
# wait.** Even at a rate of 0.03, the factor along the floor is $1 - 0.03 \cdot 0.011$, or 0.9997.
# It takes about 2,000 steps to halve the distance.
#
# ## Change the valley
#
# No rate is good, so let us change the landscape. Multiply out the rise, with a bar for a mean over
# the rows:
#
# $$
# \text{rise} = \overline{x^2}\, u^2 + 2\, \overline{x}\, uv + v^2
# $$
#
# The shape depends on just two facts about the inputs. If their mean were 0, and the mean of their
# squares were 1, the rise would be $u^2 + v^2$. That is a round bowl, the same in every direction.
#
# We can arrange that. First subtract the mean from each height. Then divide by the **spread**, or
# standard deviation, which is the typical distance from the mean. To find it, square each distance,
# take the mean, and take the square root. NumPy calls it `.std()`.
#
# $$
# x' = \frac{x - \text{mean}}{\text{spread}}
# $$
#
# This is called **standardising**. It loses nothing. It only gives each height in new units: so
# many spreads above or below the average. We start this run at some distance from the bottom in
# both $m$ and $c$, to see which way it goes.

# %%
standardised = (heights - heights.mean()) / heights.std()
print("Standardised:", standardised.round(2))

losses, path = descend(standardised, rate=0.1, steps=120, start=(-15, 45))
print(f"After 30 steps the loss is {losses[30]:.2f}")

bowl = map_of(standardised, path)
bowl.set_aspect("equal")  # one scale for both axes, so circles look round
bowl.figure.savefig("03_bowl.svg")

# %% [markdown]
# The contours are circles, and descent heads straight for the bottom. Thirty steps bring the loss
# down to that of the best line.
#
# The parameters that it found, $m'$ and $c'$, are for standardised heights. To get back to feet,
# put in what $x'$ stands for. With $s$ for the spread,
#
# $$
# \begin{aligned}
# \hat y &= m' \, \frac{x - \overline{x}}{s} + c' \\[6pt]
# &= \frac{m'}{s}\, x + \left(c' - \frac{m'}{s}\, \overline{x}\right)
# \end{aligned}
# $$

# %%
m = path[-1][0] / heights.std()
c = path[-1][1] - m * heights.mean()
print(f"In feet and kilograms, m = {m:.7f} and c = {c:.7f}")

# %% [markdown]
# That is the best line, which we looked up at the start.
#
# **3a. One step.** With the standardised heights, one rate reaches the bottom in a single step,
# from anywhere. Find it, on paper or by trying `descend`.

# %% Answer 3a
best_rate = ...

# %%
with exercise("3a", best_rate):
    after_one_step = descend(standardised, best_rate, steps=2)[0][1]
    expect(
        after_one_step < 1.01 * lowest,
        f"One step leaves a loss of {after_one_step:.4g}. The rise is u² + v². What is its "
        "curvature k, and which rate makes the factor 1 - rate·k equal to 0?",
    )

# %% [markdown]
# ## Tables
#
# Soon we shall have several inputs for each person, and each must be standardised by itself. An
# array can be a table, with a row for each person and a column for each thing measured. Its
# `.shape` gives the number of rows, and then of columns. `np.column_stack` sets arrays side by
# side, as columns.

# %%
table = np.column_stack([heights[:3], weights[:3]])
print(table)
print("shape:", table.shape)
print("row 0:", table[0])
print("row 0, column 1:", table[0, 1])
print("every row, column 1:", table[:, 1])

# %% [markdown]
# A table has two directions, called **axes**. Axis 0 runs down the rows, and axis 1 runs across the
# columns. Ops such as `sum`, `mean`, `max` and `std` take `axis=`, which names the axis to squash.

# %%
print("sum of everything:", table.sum().round(1))
print("down axis 0:  ", table.sum(axis=0))
print("across axis 1:", table.sum(axis=1))
print(table - np.array([5, 50]))

# %% [markdown]
# With `axis=0` the rows are squashed together, which leaves one number for each column. With
# `axis=1` we get one for each row. The last line shows that if you subtract an array with one
# number for each column, it is taken from every row.
#
# **3b. Standardise a table.** Write `standardise(table)`, for a table of any size. Return a new
# table of the same shape, in which every column has a mean of 0 and a spread of 1.


# %% Answer 3b
def standardise(table):
    raise NotImplementedError


# %%
with exercise("3b"):
    raw = fresh.normal([5, 60, -300], [0.5, 10, 80], (8, 3))
    right = np.column_stack([(column - column.mean()) / column.std() for column in raw.T])
    hint = "Each column needs its own mean and its own spread. Which axis must be squashed?"
    expect_close("table", standardise(raw.copy()), right, hint)

# %% [markdown]
# ## Exercises
#
# **3c. Predict.** With the heights in feet, a rate of 0.001 is safe. Suppose that we give the same
# heights in inches, so that each is 12 times as large, and keep that rate. Does the loss fall
# faster, fall more slowly, or explode?

# %% Answer 3c
guess = ...  # "faster", "slower" or "explodes"

# %%
with exercise("3c", guess):
    in_feet, in_inches = (descend(heights * unit, 0.001, 10)[0] for unit in (1, 12))
    seen = "faster" if in_inches[-1] < in_feet[-1] else "slower"
    seen = "explodes" if in_inches[-1] > in_inches[0] else seen
    expect(guess in ("faster", "slower", "explodes"), "Choose one of the three words, in quotes.")
    expect(guess == seen, "The rise has x² in it. What happens to the curvature, and so the limit?")
    print(f"Ten steps end at {in_feet[-1]:.3g} in feet, and {in_inches[-1]:.3g} in inches.")
    print("The steep curvature is nearly 144 times as large, so the limit is")
    print("near 0.0002. A rate means nothing until you know the inputs' scale.")

# %% [markdown]
# **3d. A speed limit, on paper.** A model has no bias: $\hat y = mx$. Its loss is the mean squared
# error on the arrays `x` and `y`. Differentiate the loss twice with respect to $m$, to find its
# curvature. Then write `rate_limit(x, y)`, which returns the rate above which descent diverges. Do
# not use the engine. Three significant figures are enough.


# %% Answer 3d
def rate_limit(x, y):
    raise NotImplementedError


# %%
with exercise("3d"):
    xs, ys = np.arange(6) * fresh.uniform(1, 3), fresh.normal(size=6)
    bend = tg.grad(tg.grad(lambda m: ((m * xs - ys) ** 2).mean()))(0.0)
    hint = "The gradient is the mean of 2·(m·x - y)·x. Its slope for m is k, and the limit is 2/k."
    with no_autodiff():
        expect_close("limit", rate_limit(xs, ys), 2 / bend, hint, rtol=5e-3)

# %% [markdown]
# **3e. Find the bug.** The parameters `m` and `c` were trained on the array `old_x`, after it had
# been standardised. `predict` should use them on the inputs `new_x` of some new people. But a team
# of basketball players comes out with a quite ordinary mean weight. Mend it.


# %% Answer 3e
def predict(m, c, old_x, new_x):
    return m * (new_x - new_x.mean()) / new_x.std() + c


# %%
with exercise("3e"):
    old, team = fresh.normal(5.5, 0.4, 30), fresh.normal(6.8, 0.1, 5)
    truth = fresh.uniform([15, -35], [19, -25])
    line = np.polyfit((old - old.mean()) / old.std(), np.polyval(truth, old), 1)
    hint = "To the model, 0 means the average of the people it was trained on, and 1 their spread."
    expect_close("prediction", predict(*line, old, team), np.polyval(truth, team), hint)

# %% [markdown]
# **3f. Train to a target.** A car loses value as it is driven. `x` holds the distances that some
# cars have gone, from 20,000 to 200,000 kilometres, and `y` their prices, in thousands. Write
# `train(x, y)`, which fits a line by gradient descent, with a loop of your own. Return `m, c` as
# numbers, such that `m * x + c` predicts a price from a distance **in kilometres**.
#
# The mean squared error on held-out cars must be under 2. The best line gets about 1, since prices
# vary for other reasons too. You should need no more than a few hundred steps.


# %% Answer 3f
def train(x, y):
    raise NotImplementedError


# %%
with exercise("3f"):
    driven = fresh.uniform(20_000, 200_000, 600)
    worth = fresh.uniform(28, 35) - driven * fresh.uniform(1e-4, 1.3e-4) + fresh.normal(0, 1, 600)
    expect("polyfit" not in train.__code__.co_names, "Find the line by descent, without polyfit.")
    with np.errstate(all="ignore"):
        try:
            given = train(driven[:200].copy(), worth[:200].copy())
        except tg.NonFiniteError:
            given = np.nan, np.nan
        expect(given is not None and len(given) == 2, "Return two numbers: m, c.")
        line = [each.item() if isinstance(each, tg.Tensor) else each for each in given]
        score = np.mean((line[0] * driven[200:] + line[1] - worth[200:]) ** 2)
    expect(np.isfinite(score), "Training diverged. Inputs this large make a very narrow valley.")
    expect(
        score < 2,
        f"The held-out loss is {score:.3g}. Train on standardised distances until the loss "
        "settles, and then turn m and c back into kilometres. Both change: c must make up for "
        "the mean that you took away.",
    )
    print(f"The held-out loss is {score:.2f}")

# %% [markdown]
# ## What to remember
#
# - A loss that has levelled off may be crawling, and far from the bottom.
# - On a parabola of curvature $k$, each step multiplies the distance left by $1 - \eta k$. Above
#   $\eta = 2/k$, descent diverges. If the loss explodes, lower the rate.
# - In a narrow valley, the steep direction limits the rate, and the gentle one makes you wait.
# - Standardise each input: subtract its mean, and divide by its spread. Use that same mean and
#   spread on new rows.
# - In a table, `axis=0` gives a result for each column, and `axis=1` one for each row.
