# %% [markdown]
# # 1. Which way to turn the knobs
#
# A program that reads handwriting, or finishes your sentences, is a long calculation with a great
# many adjustable numbers in it. Think of them as knobs. Nobody sets them by hand. They start at
# random, the program gives a wrong answer, and every knob is turned a little, so that the answer
# would have been less wrong. Do that often enough, and we say that the program has learned.
#
# But there may be a billion knobs. **How can anyone know which way to turn each one?**
#
# The answer is called backpropagation, and this course is about it. It rests on one rule of school
# calculus. By the end of this lesson you will have done it yourself, on paper.
#
# ## A machine with three knobs
#
# You are parking a toy car, and want it to stop exactly on a chalk line. You can set three things:
# its speed $w$, the time $x$ for which it runs, and the place $b$ where it starts. We measure
# places in metres past the line, so it stops at
#
# $$
# z = wx + b
# $$
#
# To score an attempt, we square the miss: $L = z^2$. Too short and too far then both count against
# you, and a perfect stop scores 0. A score of how badly we did is called a **loss**.
#
# Our first try is 2 metres a second, for 3 seconds, from 1 metre behind the line.
#
# The box below is a **cell** of Python. On the site or in a notebook, click in it and press Shift
# and Enter to run it. What it prints appears under it. Cells share their variables, so take them
# from the top down. You can change any of them and run it again, and that is a good way to learn.
#
# This one fetches `tg`, the library that we use throughout, and the tools that will mark your
# exercises. Then it tries the car.

# %%
import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff


def loss(w, x, b):
    z = w * x + b
    return z**2


print("The loss is", loss(2, 3, -1))

# %% [markdown]
# The car stops 5 metres past the line, for a loss of 25. You can see how to do better, because you
# know about cars. Pretend that you do not. You have three knobs, and a dial that shows the loss.
#
# ## Nudge it and see
#
# The natural thing is to turn one knob a little, and watch the dial. We divide how far the loss
# moved by how far the knob moved.

# %%
for nudge in [1, 0.1, 0.01, 0.000001]:
    moved = loss(2 + nudge, 3, -1) - loss(2, 3, -1)
    print(f"Nudging w by {nudge:f} moves L {moved / nudge:.3f} times as far.")

# %% [markdown]
# As the nudge shrinks, the ratio settles on 30. You met this number at school as the derivative. We
# shall mostly call it the **slope**. It tells us two things. It is positive, so turning $w$ up
# makes the loss worse, and we should turn it down. And its size says how much this knob matters
# just now.
#
# With several knobs, each has its own slope, found while the others are held still. It is called a
# **partial derivative**, and is written with a curly d:
#
# $$
# \frac{\partial L}{\partial w} = 30
# $$
#
# Read that as "a tiny nudge to $w$ moves $L$ 30 times as far". There is no new calculus in it. You
# treat the other letters as constants, and differentiate as usual.
#
# The slopes of all the knobs, taken together, are the **gradient** of the loss. People also use the
# word for one of them, and so shall we: "the gradient of $w$" is short for
# $\frac{\partial L}{\partial w}$.
#
# Here is your first exercise. Write your answer in its cell, and run it. A check then says
# "passed", or "not yet" with a hint. (In a notebook the check is the next cell, so run that too.)
# Try as often as you like. The rest of the lesson works even if you skip it.
#
# **1a. A slope by nudging.** Write `slope(f, x)`. It is given a function `f` of one number, and
# returns the slope of `f` at `x`, to within 1%. Put your code in place of the line
# `raise NotImplementedError`.


# %% Answer 1a
def slope(f, x):
    raise NotImplementedError


# %%
with exercise("1a"), no_autodiff():
    hint = "Divide how far f moves by how far x moves. Keep the nudge small: a millionth is good."
    at = fresh.uniform(2, 3)
    expect_close(f"slope of x³ at {at:.2f}", slope(lambda x: x**3, at), 3 * at**2, hint, rtol=0.01)
    at = fresh.uniform(0.5, 1)
    expect_close(
        f"slope of 1/x at {at:.2f}", slope(lambda x: 1 / x, at), -1 / at**2, hint, rtol=0.01
    )

# %% [markdown]
# ## Why nudging is not enough
#
# It seems that we have finished: nudge every knob in turn. Let us try that on a longer trip, in
# 1,000 legs of a thousandth of a second, with a knob for the speed on each leg. We count how often
# the whole trip must be run.


# %%
def trip_loss(speeds):
    z = -1
    for speed in speeds:
        z = z + speed * 0.001
    return z**2


speeds = [6.0] * 1000
before, runs = trip_loss(speeds), 1
slopes = []
for leg in range(1000):
    nudged = speeds.copy()
    nudged[leg] += 0.000001
    slopes.append((trip_loss(nudged) - before) / 0.000001)
    runs += 1
print(f"Nudging took {runs} runs. The first slope is {slopes[0]:.4f}")

# %% [markdown]
# Each knob costs a run of the whole machine. Suppose that a machine has a billion knobs, and takes
# a second to run. One gradient would then take over 30 years. That buys one small turn of the
# knobs, and learning takes many thousands of turns.
#
# Backpropagation finds the same billion slopes in about three seconds. To see how, we must open the
# machine.
#
# ## The chain rule
#
# Break the car's calculation into steps, each with a single operation, or **op**. Call the distance
# driven $d$.
#
# $$
# \begin{aligned}
# d &= wx = 6 \\
# z &= d + b = 5 \\
# L &= z^2 = 25
# \end{aligned}
# $$
#
# Now nudge the speed $w$ by a tiny amount $\varepsilon$ (epsilon), and follow the nudge through.
#
# 1. The car runs for 3 seconds, so $d$ grows by $3\varepsilon$.
# 2. Whatever is added to $d$ is added to $z$, so $z$ also grows by $3\varepsilon$.
# 3. The slope of $z^2$ is $2z$, which is 10 here. So $L$ grows by 10 times as much as $z$ did,
#    which is $30\varepsilon$.
#
# There is our 30, and we did not run anything again. The ops are like a train of gears. If the
# first triples a movement, the second passes it on, and the third makes it ten times as large, then
# together they multiply it by 30. That is the **chain rule**:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial w}
# &= \frac{\partial L}{\partial z} \cdot \frac{\partial z}{\partial d}
# \cdot \frac{\partial d}{\partial w} \\
# &= 10 \cdot 1 \cdot 3 = 30
# \end{aligned}
# $$
#
# Each factor is a **local slope**: that of one op's result, with respect to one of its inputs. An
# op needs to know nothing about the rest of the machine, and a few rules go a long way.
#
# | Op | Local slope for $a$ |
# |---|---|
# | $a + b$ | $1$ |
# | $a \cdot b$ | $b$, the other input |
# | $a^2$ | $2a$ |
# | $\sin a$ | $\cos a$ |
#
# ## Start from the end
#
# Write out the chain for all three knobs, and look at how each begins.
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial w} &= 10 \cdot 1 \cdot 3 = 30 \\[6pt]
# \frac{\partial L}{\partial x} &= 10 \cdot 1 \cdot 2 = 20 \\[6pt]
# \frac{\partial L}{\partial b} &= 10 \cdot 1 = 10
# \end{aligned}
# $$
#
# They all begin in the same way, because every nudge leaves the machine by the same road. So we
# should work out that part once, and share it. Start at the loss, whose slope with respect to
# itself is 1, and walk backwards. At each op, **multiply the gradient that arrives by the local
# slope**, and hand the result on.
#
# | Back to | Arrives | Local slope | Gradient |
# |---|---|---|---|
# | $z$, from $L$ | 1 | $2z = 10$ | 10 |
# | $b$, from $z$ | 10 | 1 | 10 |
# | $d$, from $z$ | 10 | 1 | 10 |
# | $w$, from $d$ | 10 | $x = 3$ | 30 |
# | $x$, from $d$ | 10 | $w = 2$ | 20 |
#
# That table is **backpropagation**, or backprop for short. Working out the values is the **forward
# pass**. The walk back is the **backward pass**. It visits each op once, so it costs about as much
# as a forward pass or two, however many knobs there are.
#
# ## Let the engine do it
#
# The walk takes no cleverness, so a program can do it. Such a program is called an **engine**, and
# `tg` is one. In [lesson 8](08_your_own_engine.py) you will write your own.
#
# A `tg.Value` is a number that remembers how it was computed. Ordinary arithmetic on Values is the
# forward pass. Then `.backward()` walks back, and leaves each Value's gradient in its `.grad`. The
# names, given by `name=` or `.named`, are only labels for pictures.

# %%
w = tg.Value(2, name="w")
x = tg.Value(3, name="x")
b = tg.Value(-1, name="b")

d = (w * x).named("d")
z = (d + b).named("z")
L = (z**2).named("L")

L.backward()
print(f"The gradients are w: {w.grad:g}, x: {x.grad:g}, b: {b.grad:g}")

# %% [markdown]
# They are the numbers of our table. `tg.draw` shows what the engine remembered, which is called the
# **graph** of the calculation. It also saves the picture under the name that we give.

# %%
tg.draw(L, "01_graph.svg")

# %% [markdown]
# Each box is a **node** of the graph. It shows its value and, in orange, its gradient. The label on
# each arrow says what the gradient is multiplied by on its way back. Put a finger on $L$, and trace
# the way back to $w$: 1, 10, 10, 30.
#
# Now for the long trip. We call the very same function, with Values in place of plain numbers.

# %%
knobs = [tg.Value(speed) for speed in speeds]
trip_loss(knobs).backward()

gap = max(abs(knobs[leg].grad - slopes[leg]) for leg in range(1000))
print(f"Backprop took 1 run. The first slope is {knobs[0].grad:.4f}")
print("All 1000 agree with nudging:", gap < 0.00001)

# %% [markdown]
# One run forwards and one walk back have done the work of 1,001 runs.
#
# ## When a number is used twice
#
# One rule is still missing. Take a square with sides of $a = 3$, so that its area is $a \cdot a$.
# The local slope of a product is the other input, which is 3. Yet you know that the slope of $a^2$
# is $2a$, which is 6. Where is the other half?
#
# Picture the square growing by $\varepsilon$. It gains a thin strip along the top, of area
# $3\varepsilon$, and another down the side. The number $a$ goes into the product twice, so a nudge
# to it reaches the result along two **paths**. Each path brings its own share, and **the shares add
# up**: $3 + 3 = 6$.
#
# That holds however the paths run. In $f = a^2 + \sin a$, one goes through the square and one
# through the sine:
#
# $$
# \begin{aligned}
# \frac{\partial f}{\partial a} &= 1 \cdot 2a + 1 \cdot \cos a \\[6pt]
# &= 6 - 0.99 = 5.01
# \end{aligned}
# $$
#
# `tg.explain(f, a)` writes out the engine's own working for the gradient of `a`. It calls the nodes
# that we did not name `v1` and `v2`. We need `tg.sin` here, since Python's own sine does not keep a
# graph.

# %%
a = tg.Value(3, name="a")
f = (a**2 + tg.sin(a)).named("f")
print(tg.explain(f, a))

# %% [markdown]
# Look at step 3, where the two paths meet. (The last line uses NumPy, which comes in the next
# lesson.) You now have the whole method: **multiply along a path, and add across paths**.
#
# `tg.explore` lets you watch it, one step at a time. Step forwards until the values are filled in,
# and carry on to see the gradients flow back. Notice that `h` waits for both of its shares before
# it hands anything on. Then tick **Quiz**, and do the backward pass yourself.
#
# The explorer uses three words that you will meet in other books too. An arrow is an **edge**. The
# gradient that arrives is the **upstream** gradient, or ↑, and a share is a **contribution**.

# %%
p, q = tg.Value(2, name="p"), tg.Value(3, name="q")
h = (p * q).named("h")
result = (h**2 + 4 * h).named("result")
tg.explore(result, "01_explorer.html")

# %% [markdown]
# **1b. Backprop on paper.** Let $g = (uv + u)^2$, with $u = 2$ and $v = -4$. Work out
# $\frac{\partial g}{\partial u}$ and $\frac{\partial g}{\partial v}$ without the engine. Do the
# forward pass first, one op at a time, and then walk back. Put each number in place of its `...`.
# In work on paper, three significant figures are always enough.

# %% Answer 1b
u_gradient = ...
v_gradient = ...

# %%
with exercise("1b", u_gradient, v_gradient):
    u, v = tg.Value(2), tg.Value(-4)
    ((u * v + u) ** 2).backward()
    with no_autodiff():
        hint = "Find what is inside the square. Then multiply the local slopes on the way to v."
        expect_close("gradient of v", v_gradient, v.grad, hint, rtol=5e-3)
        hint = "It is used twice, so it has two paths. Add their shares."
        expect_close("gradient of u", u_gradient, u.grad, hint, rtol=5e-3)

# %% [markdown]
# ## Park the car
#
# We set out to learn which way to turn the knobs, so let us turn them. Each goes against its
# gradient, by a small multiple of it, so the knobs that matter most move furthest. Then we find the
# new gradient, and go again.

# %%
settings = [2, 3, -1]
for attempt in range(1, 13):
    w, x, b = [tg.Value(number) for number in settings]
    z = w * x + b
    print(f"Attempt {attempt:2}: the car stops {z:.3f} m past the line")

    (z**2).backward()
    w_new = settings[0] - 0.03 * w.grad
    x_new = settings[1] - 0.03 * x.grad
    b_new = settings[2] - 0.03 * b.grad
    settings = [w_new, x_new, b_new]

# %% [markdown]
# By the twelfth attempt the car is within a centimetre of the line. Nothing in that loop knows what
# a car is, or how to solve an equation. It only asks for the gradient and takes a step. Give it
# other knobs and another loss, and it learns to read handwriting.
#
# ## Exercises
#
# **1c. Predict.** Go back to $w = 2$ and $b = -1$, but let the car run for no time at all: $x = 0$.
# It is a metre short of the line, so the loss is 1. What is the gradient of the speed $w$? Decide
# before you run anything, and write your word in quotes.

# %% Answer 1c
guess = ...  # "positive", "negative" or "zero"

# %%
with exercise("1c", guess):
    still = [tg.Value(2), tg.Value(0), tg.Value(-1)]
    loss(*still).backward()
    seen = "zero" if still[0].grad == 0 else "positive" if still[0].grad > 0 else "negative"
    expect(guess in ("positive", "negative", "zero"), "Choose one of the three words, in quotes.")
    expect(guess == seen, "Follow a nudge to w through d = w·x. How far does d move?")
    print(f"The gradient of w is {seen}, though that of x is {still[1].grad:g}.")
    print("Speed makes no difference to a car that never runs. One local slope")
    print("of 0 blocks a whole path, and a knob behind it cannot learn.")

# %% [markdown]
# **1d. Find the bug.** This function does both passes by hand for $L = (ab + a^2)^2$, on plain
# numbers. It should return the gradients of `a` and `b`, but one of them comes out wrong. Mend it,
# without the engine.


# %% Answer 1d
def both_passes(a, b):
    product = a * b
    square = a**2
    total = product + square  # and L is total**2

    total_grad = 2 * total
    product_grad = total_grad * 1
    square_grad = total_grad * 1
    a_grad = product_grad * b
    b_grad = product_grad * a
    a_grad = square_grad * 2 * a
    return a_grad, b_grad


# %%
with exercise("1d"):
    numbers = fresh.uniform(1, 3, 2).tolist()
    u, v = map(tg.Value, numbers)
    ((u * v + u**2) ** 2).backward()
    with no_autodiff():
        given = both_passes(*numbers)
    expect(isinstance(given, tuple | list) and len(given) == 2, "Return a_grad and b_grad.")
    hint = "How many paths lead from a to L? What becomes of each one's share?"
    expect_close("gradient of a", given[0], u.grad, hint, rtol=5e-3)
    expect_close("gradient of b", given[1], v.grad, "Only the product uses b.", rtol=5e-3)

# %% [markdown]
# **1e. Any gradient, in one run.** Write `gradient(f, numbers)`, with the engine. Like `trip_loss`,
# the function `f` takes one list and returns a loss. `numbers` is a list of plain numbers. Return a
# list with the gradient of each. You may call `f` only once, so give it numbers that remember.


# %% Answer 1e
def gradient(f, numbers):
    raise NotImplementedError


# %%
with exercise("1e"):
    calls = []

    def machine(knobs):
        calls.append(knobs)
        return (knobs[0] * knobs[1] + sum(knobs)) ** 2

    numbers = fresh.uniform(1, 2, fresh.integers(3, 7))
    right = tg.grad(machine)(numbers)
    calls.clear()
    given = gradient(machine, numbers.tolist())
    expect(
        len(calls) <= 1, f"You called f {len(calls)} times. One backward pass gives every slope."
    )
    expect(
        not isinstance(given, list) or all(each is not None for each in given),
        "A .grad is None until a backward pass has reached it. Call .backward() on the loss.",
    )
    hint = "Make a Value of each number, and after the backward pass collect each one's .grad."
    expect_close("gradient", given, right, hint)

# %% [markdown]
# ## What to remember
#
# - A **loss** says how badly we did. The **gradient** says, for each knob, how fast the loss
#   changes when that knob alone is nudged.
# - Nudging costs a run for each knob. Backprop finds every slope with one forward pass and one
#   backward pass.
# - Going back through an op, multiply the gradient that arrives by the op's local slope. That is
#   the chain rule.
# - When a number is used more than once, the shares from its paths add up.
# - To make the loss smaller, turn each knob a little against its gradient.
