# %% [markdown]
# # 2. A line is one neuron
#
# We have the heights and weights of seven people. An eighth walks in, who is 5.6 feet tall. **What
# does she weigh, and can a program work out the rule for itself?**
#
# In [lesson 1](01_chain_rule.py) we turned knobs to park one car. Now the knobs must suit seven
# people at once, so first we need a way to calculate with many numbers at a time.
#
# ## Arrays
#
# NumPy is Python's library for that, and everyone calls it `np`. It keeps numbers in an **array**.
# Our data comes as two arrays, with the heights in feet and the weights in kilograms.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

heights, weights = tg.data.heights()
print("heights:", heights)
print("weights:", weights)
print("the first height:", heights[0])
print("the first three:", heights[:3])
print("how many:", len(heights))

# %% [markdown]
# So far an array behaves like a list. The difference is in arithmetic. `np.array` makes an array
# from a list, so we can compare the two.

# %%
a = np.array([1, 2, 3])
b = np.array([10, 20, 30])

print("a list * 2:", [1, 2, 3] * 2)
print("a * 2: ", a * 2)
print("a + b: ", a + b)
print("a * b: ", a * b)
print("a ** 2:", a**2)
print("np.sqrt(a):", np.sqrt(a))

# %% [markdown]
# A list repeats itself, but an array does the arithmetic on each of its numbers, which are called
# its **elements**. Two arrays of the same length are paired off, first with first and second with
# second. A single number is used for every element. We say that these ops work **elementwise**.
# They save us a loop, and on long arrays they are far quicker than one.
#
# Other ops boil an array down to one number. And a comparison gives an array of `True` and `False`,
# called a **mask**.

# %%
print("sum:", a.sum(), " mean:", a.mean(), " largest:", a.max())

is_tall = heights > 5.6
print("tall:", is_tall)
print("how many are tall:", is_tall.sum())
print("what share is tall:", is_tall.mean())
print("their weights:", weights[is_tall])

# %% [markdown]
# `True` counts as 1 and `False` as 0, so the sum of a mask is a count, and its mean is a share. In
# square brackets, a mask picks out the elements where it is `True`. You can also write `np.mean(a)`
# for `a.mean()`, and likewise for the others.
#
# ## A rule with two knobs
#
# Taller people tend to be heavier, so let us try a straight line:
#
# $$
# \hat y = mx + c
# $$
#
# The height $x$ is the input. The true weight $y$ is the **target**, and $\hat y$, read as "y hat",
# is our **prediction** of it. A rule with knobs is called a **model**, and from now on we give the
# knobs their proper name, **parameters**. Each person is one **row** of the data.
#
# This model multiplies its input by one parameter and adds another. That makes it the smallest
# example of a **neuron**, the part from which neural nets are built. There $m$ is called a
# **weight**, which has nothing to do with kilograms, and $c$ is called the **bias**.
#
# Let us guess $m = 10$ and $c = 1$. `tg.plot_fit` takes a function, the inputs and the targets, and
# draws the function over the data. We then name the picture's axes, and save it.


# %%
def first_guess(x):
    return 10 * x + 1


picture = tg.plot_fit(first_guess, heights, weights)
picture.set_xlabel("height in feet")
picture.set_ylabel("weight in kilograms")
picture.figure.savefig("02_guess.svg")

# %% [markdown]
# The line runs below all seven people. To improve it with a gradient, we need one number that says
# how bad it is.
#
# ## How wrong is a line?
#
# The **error** on a row is the prediction minus the target: $e = \hat y - y$. Why not take the mean
# of the errors as the loss? Here it is for our guess, and for a flat line that ignores height and
# gives everyone the mean weight. To keep the output short, `.round(1)` rounds each element to one
# decimal.

# %%
for m, c in [(10, 1), (0, weights.mean())]:
    error = m * heights + c - weights
    print(f"m = {m}, c = {c:.1f}: the errors are", error.round(1))
    print(f"  size of the mean error {abs(error.mean()):.1f}")
    print(f"  mean squared error {np.mean(error**2):.1f}")

# %% [markdown]
# By its mean error the flat line is perfect, though it misses one person by nearly 12 kilograms.
# Errors of opposite sign have cancelled. So we square each error first, as we did for the car. With
# $n$ rows, the loss is
#
# $$
# L = \frac{1}{n} \sum_i e_i^2
# $$
#
# The sign $\sum_i$ means "add up over all the rows", and $e_i$ is the error on row $i$. This loss
# is the **mean squared error**. It is 0 only if every prediction is right, and by it both of our
# lines are poor.
#
# ## The gradient of the loss
#
# Begin with one person, who is 5 feet tall and weighs 54 kilograms. The forward pass for our guess
# is
#
# $$
# \begin{aligned}
# \hat y &= 10 \cdot 5 + 1 = 51 \\
# e &= 51 - 54 = -3 \\
# e^2 &= 9
# \end{aligned}
# $$
#
# Now walk back. The square has the local slope $2e = -6$. Subtracting the target has the local
# slope 1. And $mx + c$ has the local slope $x = 5$ for $m$, and 1 for $c$. So
#
# $$
# \begin{aligned}
# \frac{\partial (e^2)}{\partial m} &= 2e \cdot x = -30 \\[6pt]
# \frac{\partial (e^2)}{\partial c} &= 2e \cdot 1 = -6
# \end{aligned}
# $$
#
# Both are negative: this person would like $m$ and $c$ to go up. But the same $m$ is used for all
# seven people, so it has seven paths to the loss, and paths add. On each path the mean brings a
# factor of $\frac{1}{n}$.
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial m} &= \frac{2}{n} \sum_i e_i x_i \\[6pt]
# \frac{\partial L}{\partial c} &= \frac{2}{n} \sum_i e_i
# \end{aligned}
# $$
#
# Every row pulls on the weight with its **error times its input**. You will meet that pattern in
# every net in this course.
#
# With arrays, each formula is one line. The engine can check them, because a Value can be combined
# with an array. The result is a **tensor**: an array that remembers how it was computed. A Value is
# a tensor with a single number in it.


# %%
def gradients(m, c):
    error = m * heights + c - weights
    return 2 * np.mean(error * heights), 2 * np.mean(error)


m_grad, c_grad = gradients(10, 1)
print(f"Our formulas: {m_grad:.3f} and {c_grad:.3f}")

m, c = tg.Value(10, name="m"), tg.Value(1, name="c")
pred = (m * heights + c).named("pred")
loss = ((pred - weights) ** 2).mean()
loss.backward()
print(f"The engine:   {m.grad:.3f} and {c.grad:.3f}")
print("Its formula for m:", tg.explain(loss, m).formula)

# %% [markdown]
# The numbers agree, and so does the formula that the engine found. Here is its graph.

# %%
tg.draw(loss, "02_graph.svg")

# %% [markdown]
# Most nodes now hold seven values and seven gradients, one for each row, which is what "shape (7,)"
# means. On the arrows from `m` and `c`, look for the sign Σ. That is where the seven shares are
# added up.
#
# **2a. Another loss.** Swap the square for an absolute value, so that the loss is the mean of
# $|e|$. Work out its two gradients on paper. Then write `gradients_of_abs_loss(m, c)`, which
# returns the gradient of `m` and the gradient of `c` for our `heights` and `weights`. Use NumPy,
# and not the engine. `np.sign(a)` may help: it gives 1 for each positive element, and -1 for each
# negative one.


# %% Answer 2a
def gradients_of_abs_loss(m, c):
    raise NotImplementedError  # return the gradient of m, and the gradient of c


# %%
with exercise("2a"):
    for line in [fresh.uniform([9, 0], [10, 1]), fresh.uniform([11, 1.6], [11.1, 2.4])]:
        right = tg.grad(lambda p: abs(p[0] * heights + p[1] - weights).mean())(line)
        hint = "Only the local slope 2e has changed. What is the slope of |e|, on each side of 0?"
        with no_autodiff():
            given = gradients_of_abs_loss(*line.tolist())
            expect_close("pair of gradients", given, right, hint, rtol=5e-3)

# %% [markdown]
# ## Downhill
#
# Now we move each parameter against its gradient:
#
# $$
# \begin{aligned}
# m &\leftarrow m - \eta \frac{\partial L}{\partial m} \\[6pt]
# c &\leftarrow c - \eta \frac{\partial L}{\partial c}
# \end{aligned}
# $$
#
# The arrow means "becomes". The small positive number $\eta$ (eta) is the **learning rate**, or
# rate for short.
#
# Why must this help? Call a parameter's gradient $g$. We move the parameter by $-\eta g$, and the
# loss moves $g$ times as far, which is $-\eta g^2$. A square is never negative, so the loss falls,
# whichever sign $g$ has. The one condition is that the step is small, since a slope only tells the
# truth nearby.
#
# To take such steps again and again is **gradient descent**, and to use it on a model is to
# **train** the model. We start from $m = c = 0$, and take 1,000 steps at a cautious rate of 0.0001.
# `tg.plot_loss` draws a list of losses.

# %%
m = c = 0.0
losses = []
for _ in range(1000):
    losses.append(np.mean((m * heights + c - weights) ** 2))
    m_grad, c_grad = gradients(m, c)
    m -= 0.0001 * m_grad
    c -= 0.0001 * c_grad

print(f"By hand: m = {m:.12f}, c = {c:.12f}")
print(f"The loss fell from {losses[0]:.0f} to {losses[-1]:.1f}")
print(f"At 5.6 feet we predict {m * 5.6 + c:.0f} kg")
picture = tg.plot_loss(losses)
picture.set_xlabel("step")
picture.figure.savefig("02_loss.svg")

# %% [markdown]
# The loss falls from over 4,000 to about 8, and levels off. Look at the upright axis: 10, 100 and
# 1,000 are evenly spaced. This is a **log scale**, which the plot uses when the losses differ
# hugely.
#
# We have our answer, about 64 kilograms. Here is the line that gave it. `lambda x: ...` is Python's
# short way to write a function of `x`.

# %%
picture = tg.plot_fit(lambda x: m * x + c, heights, weights)
picture.set_xlabel("height in feet")
picture.set_ylabel("weight in kilograms")
picture.figure.savefig("02_fit.svg")

# %% [markdown]
# It now runs through the middle of the people. If you think that it could be steeper, hold on to
# that thought until the next lesson.
#
# For that loop we needed our own formulas. With the engine we write only the model and the loss. As
# with the car, we make new Values at each step.

# %%
m = c = 0.0
for _ in range(1000):
    m_value, c_value = tg.Value(m), tg.Value(c)
    loss = ((m_value * heights + c_value - weights) ** 2).mean()
    loss.backward()
    m -= 0.0001 * m_value.grad
    c -= 0.0001 * c_value.grad
print(f"By backprop: m = {m:.12f}, c = {c:.12f}")

# %% [markdown]
# All twelve decimals agree. And we could now change the model or the loss, and do no calculus at
# all.
#
# ## Keeping the same parameters
#
# A large model has too many parameters to make afresh at each step. We would rather make them once,
# and change the numbers inside them. The plain number or array inside a tensor is its `.data`. You
# can assign to it, and the engine does not record that as an op. For a tensor with one number, such
# as a loss, `.item()` gives that number as a Python float.
#
# But there is a trap. The slope of $w^2$ at 3 is 6. Let us ask for it three times.

# %%
w = tg.Value(3)
for _ in range(3):
    (w**2).backward()
    print(f"w.data is {w.data:g} and w.grad is {w.grad:g}")

w.grad = 0
(w**2).backward()
print(f"After clearing, w.grad is {w.grad:g}")

# %% [markdown]
# We get 6, 12 and 18. Since paths add, the engine **adds** each share to whatever is in `.grad`. It
# cannot tell that what is there belongs to an earlier step. So we must **clear** the gradient, by
# setting it to 0, before each backward pass.
#
# That gives the **training loop**, which trains everything from this line to a chatbot:
#
# 1. Forward: compute the predictions and the loss.
# 2. Clear each parameter's `.grad`.
# 3. Backward: call `.backward()` on the loss.
# 4. Step: move each parameter's `.data` against its `.grad`.
#
# You are going to write it.
#
# **2b. One step.** Write `take_step(parameters, loss, rate)`. It is given a list of Values, of any
# length, and a loss that has been computed from them. It does parts 2, 3 and 4 of the loop, and
# returns nothing. It will be called again and again on the same Values.


# %% Answer 2b
def take_step(parameters, loss, rate):
    raise NotImplementedError


# %%
with exercise("2b"):
    start, size = fresh.uniform(2, 8, 3), fresh.uniform(0.1, 0.3)
    trio = [tg.Value(number) for number in start]
    take_step(trio, sum(each**2 for each in trio), size)
    expect(
        [each.item() for each in trio] != start.tolist(),
        "The parameters have not moved. Assign to each one's .data, not to the loop's variable.",
    )
    hint = "Run backward once, then move each parameter by rate times its gradient, downhill."
    expect_close("first step", trio, start * (1 - 2 * size), hint)
    take_step(trio, sum(each**2 for each in trio), size)
    hint = "Is the first step's gradient still there?"
    expect_close("second step", trio, start * (1 - 2 * size) ** 2, hint)

# %% [markdown]
# **2c. Predict.** Suppose that we train our line as before, on the same two Values throughout, but
# never clear the gradients. Each step then uses the sum of all the gradients so far. Does the loss
# settle at a low value, swing up and down without end, or explode to ever larger values?

# %% Answer 2c
guess = ...  # "settles", "swings" or "explodes"

# %%
with exercise("2c", guess):
    line, piled_up, curve = np.zeros(2), np.zeros(2), []
    for _ in range(1000):
        curve.append(np.mean((line[0] * heights + line[1] - weights) ** 2))
        piled_up += gradients(*line)
        line -= 0.0001 * piled_up
    low, high = min(curve[-100:]), max(curve[-100:])
    seen = "explodes" if high > 10 * curve[0] else "settles" if high < 2 * low else "swings"
    expect(guess in ("settles", "swings", "explodes"), "Choose one of the three words, in quotes.")
    hint = "At the bottom the new gradient is 0, but is the sum? What do later gradients do to it?"
    expect(guess == seen, hint)
    print(f"In the last 100 steps the loss still swings from {low:.0f} to {high:.0f}.")
    print("The sum acts like the speed of a ball in a bowl with no friction:")
    print("it is greatest at the bottom, and carries the ball up the other side.")

# %% [markdown]
# **2d. The whole loop.** The flight of a ball is a curve, which no line can follow. Write
# `train(x, y)`, which fits the model $\hat y = ax^2 + bx + c$ to the arrays `x` and `y` by gradient
# descent. Start the three parameters at 0, and return them in the order `a, b, c`, as Values or as
# numbers.
#
# The inputs lie between -2 and 2, and a few hundred steps at a rate of 0.05 will do. The check
# makes up a new flight each time, and scores your curve on points that `train` never saw. These are
# called **held-out** rows. Your mean squared error on them must be under 0.05.


# %% Answer 2d
def train(x, y):
    raise NotImplementedError


# %%
with exercise("2d"):
    times = fresh.permutation(np.linspace(-2, 2, 200))
    flight = np.polyval(fresh.uniform([-2, 0.5, 3], [-1, 1.5, 5]), times)
    flight += fresh.normal(0, 0.1, 200)
    given = train(times[:100].copy(), flight[:100].copy())
    expect(given is not None and len(given) == 3, "Return three parameters: a, b, c.")
    found = [tg.Tensor(each.data if isinstance(each, tg.Tensor) else each).item() for each in given]
    score = np.mean((np.polyval(found, times[100:]) - flight[100:]) ** 2)
    expect(
        score < 0.05,
        f"The held-out loss is {score:.3g}. Print the loss as you train. If it is still falling, "
        "take more steps. If not, see that all four parts are inside the loop.",
    )
    print(f"The held-out loss is {score:.3f}. You have trained a model.")

# %% [markdown]
# ## More practice with arrays
#
# **2e. Find the bug.** `gradient_of_m(m, c, x, y)` should return $\frac{\partial L}{\partial m}$
# for the mean squared error on the arrays `x` and `y`. It is right when there is one row, and wrong
# when there are more. Mend it, without the engine.


# %% Answer 2e
def gradient_of_m(m, c, x, y):
    error = m * x + c - y
    return 2 * error.mean() * x.mean()


# %%
with exercise("2e"):
    line, xs = fresh.uniform(1, 2, 2), np.arange(5) + fresh.uniform(0, 0.5, 5)
    ys = -xs * fresh.uniform(1, 2)
    right = tg.grad(lambda p: ((p[0] * xs + p[1] - ys) ** 2).mean())(line)[0]
    with no_autodiff():
        given = gradient_of_m(*line.tolist(), xs, ys)
    hint = "Each row pulls with its own error times its own input. When should the mean be taken?"
    expect_close("gradient", given, right, hint, rtol=5e-3)

# %% [markdown]
# **2f. Near enough.** Write `share_within(pred, y, margin)`. It is given two arrays and a number.
# It returns the share of the rows, from 0 to 1, on which the prediction is less than `margin` away
# from the target, on either side. Try to do it with no loop. Python's `abs` works elementwise on an
# array.


# %% Answer 2f
def share_within(pred, y, margin):
    raise NotImplementedError


# %%
with exercise("2f"):
    near, far, margin = fresh.integers(3, 20), fresh.integers(2, 10), fresh.uniform(1, 3)
    misses = np.r_[fresh.uniform(-0.9, 0.9, near), [-2, 2] * far] * margin
    ys = fresh.uniform(50, 80, len(misses))
    given = share_within(ys + fresh.permutation(misses), ys, margin)
    hint = "Make a mask from the size of each error, whatever its sign. What is a mask's mean?"
    expect_close("share", given, near / len(misses), hint)

# %% [markdown]
# ## What to remember
#
# - Arithmetic on arrays works elementwise, so one line of code deals with every row.
# - A neuron multiplies its input by a weight and adds a bias. The mean squared error says how wrong
#   it is.
# - Each row pulls on a weight with its error times its input, and the gradient adds up the pulls.
# - The training loop is: forward, clear, backward, step.
# - The engine adds to `.grad`, so clear it before each backward pass.
