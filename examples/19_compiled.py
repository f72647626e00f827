# %% [markdown]
# # 19. Side trip: the compiled source
#
# In [lesson 2](02_height_and_weight.py) we worked out two gradients on paper. Since then the engine
# has done that for us, and has done it all over again at every step. Could it work the formulas out
# once, and write them down as a program?
#
# It can, and the program is one that you can read. No later lesson needs this one.
#
# ## Where the time goes
#
# Here is the line through the seven heights again. One step of training needs about a dozen ops on
# tiny arrays. Let us count how many Python functions it calls to do them. `sys.setprofile` has
# Python tell us of each call.

# %%
import sys

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

heights, weights = data.heights()
m, c = tg.Parameter(0, name="m"), tg.Parameter(0, name="c")
optimizer = tg.optim.SGD([m, c], lr=0.0001)


def loss(height, weight):
    pred = (m * height + c).named("pred")
    return nn.mse(pred, weight)


tg.draw(loss(heights, weights), "19_forward.svg")


# %%
def calls_made_by(work):
    events = []
    sys.setprofile(lambda frame, event, value: events.append(event))
    work()
    sys.setprofile(None)
    return events.count("call")


def one_step():
    optimizer.zero_grad()
    loss(heights, weights).backward()
    optimizer.step()


print("One step of the engine makes", calls_made_by(one_step), "calls")

# %% [markdown]
# It is over a hundred. Nearly all are book-keeping: make a tensor, note its inputs, sort the graph,
# look up a rule. Then the graph is thrown away, and the next step builds one of just the same
# shape. Only the numbers differ.
#
# ## A function that writes itself down
#
# How can we find out what a function does, without reading its code? Use the trick of
# [lesson 8](08_your_own_engine.py), and hand it objects that have their own `+` and `*`. This time
# they do no arithmetic at all. Each writes down the line that it was asked for.


# %%
class Spy:
    def __init__(self, name, lines):
        self.name, self.lines = name, lines

    def note(self, sign, other):
        result = f"t{len(self.lines) + 1}"
        self.lines.append((result, self.name, sign, other.name))
        return Spy(result, self.lines)

    def __add__(self, other):
        return self.note("+", other)

    def __mul__(self, other):
        return self.note("*", other)


# %% [markdown]
# Give two spies to a function that goes twice round a loop.


# %%
def twice_round(w, x):
    for _ in range(2):
        x = w * x + w
    return x


lines = []
twice_round(Spy("w", lines), Spy("x", lines))
for result, left, sign, right in lines:
    print(result, "=", left, sign, right)

# %% [markdown]
# That list is a **trace**. The loop has gone, and only the arithmetic is left. With $w = 2$ and
# $x = 3$, its lines give 6, 8, 16 and 18, and 18 is what the function returns. It would do for any
# other numbers as well. To turn a program into a plainer one that does the same is to **compile**
# it.
#
# ## The backward pass is just more lines
#
# Each rule of the backward pass is itself made of ops. So the backward pass has a graph of its own,
# and can be traced like anything else. `tg.gradients` gives a list of gradients as tensors, with
# that graph behind them. The dashed boxes are the ops that the backward pass ran.

# %%
m.data = c.data = 0  # undo the step that we counted
(d_m,) = tg.gradients(loss(heights, weights), [m])  # the one item of the list
tg.draw(d_m, "19_backward.svg")

# %% [markdown]
# What should the trace say? Write $e$ for the error $\hat y - y$, where $\hat y = mx + c$. With
# seven rows, $L = \frac17 \sum e^2$. Go back one node at a time:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial \hat y} &= \tfrac27\,e = 0.2857\,e \\
# \frac{\partial L}{\partial c} &= \sum \frac{\partial L}{\partial \hat y} \\
# \frac{\partial L}{\partial m} &= \sum \frac{\partial L}{\partial \hat y}\,x
# \end{aligned}
# $$
#
# `tg.jit_step` takes a function that gives the loss, and an optimiser. At its first call it traces
# the forward pass, the backward pass and the update, and writes them out as one NumPy function.
# "Jit" stands for "just in time". We start again from 0, and `run` takes 1,000 steps.

# %%
m.data = c.data = 0
step = tg.jit_step(loss, optimizer)
step.run(heights, weights, steps=1000)
print(f"After 1,000 steps, m = {m:.12f} and c = {c:.12f}\n")
print(step.source)

# %% [markdown]
# These are the $m$ and $c$ of lesson 2, to the last digit. And there are our three formulas, under
# `# backward`. Nobody typed them in: they came from the rules of the separate ops. The compiler has
# also tidied up. It worked out $2/7$ once and for all, and it wrote no line for the gradient of the
# heights, which nobody asked for.
#
# Does it give the engine's numbers? And what does a step cost now?

# %%
compiled = m.item(), c.item()
calls = calls_made_by(lambda: step.run(heights, weights, steps=1000))
print(f"A compiled step makes {calls / 1000:.0f} calls")

m.data = c.data = 0
for _ in range(1000):
    one_step()
print("The engine agrees:", np.allclose(compiled, (m.item(), c.item()), rtol=1e-12))

# %% [markdown]
# The numbers are the same, for under a tenth of the calls. `tg.fit` does this by itself on a long
# run, if the net and the loss are built from the library's own parts. The gain is greatest for a
# small net: in a large one, most of the time goes on matrix products, which cost the same either
# way.
#
# ## What a trace cannot see
#
# A trace records the ops that ran, and not the reason why they ran. Suppose that a function says
# `if x > 0`, and that we trace it at $x = 1$. Only one branch runs, so only that one is written
# down. The compiled function would then be wrong for every negative $x$.
#
# `tg.jit` compiles any function of tensors. Rather than give you a wrong answer, it refuses this
# one.


# %%
def kinked(x):
    if x > 0:
        return 2 * x
    return -3 * x


try:
    tg.jit(kinked)(1.0)
except tg.TraceError as error:
    print(error)

# %% [markdown]
# The cure is to make the choice an op. `tg.where(test, a, b)` works out both `a` and `b`, and picks
# between them for each element. In the backward pass, the gradient goes to the one that was picked.

# %%
fast = tg.jit(lambda x: tg.where(x > 0, 2 * x, -3 * x))
print(f"With tg.where: {fast(1.0):g} and {fast(-1.0):g}\n")
print(fast.source)

# %% [markdown]
# `tg.jit` also refuses a number that leaves the graph, by `.item()` or `.data`, and a draw from
# NumPy's `rng`. The trace would hold the first call's number for ever.
#
# ## Exercises
#
# **19a. Make it compile.** The Huber loss is a square near 0 and a straight line further out, so
# that one wild row cannot pull too hard. Rewrite it so that it compiles, and so that it takes a
# whole tensor of errors and gives a loss for each.
#
# ```python
# def huber(error):
#     if abs(error) < 1:
#         return error**2 / 2
#     return abs(error) - 1 / 2
# ```


# %% Answer 19a
def huber(error):
    raise NotImplementedError


# %%
with exercise("19a"):
    errors = np.array([-3, -0.5, 0.5, 2]) + fresh.uniform(-0.4, 0.4, 4)
    hint = "Work out both branches, and pick by the size of the error, whatever its sign."
    yours = tg.jit(huber)
    expect_close("loss", yours(errors), nn.huber(errors, 0 * errors, reduction="none"), hint)
    pulls = tg.jit(tg.grad(lambda error: huber(error).sum()))
    expect_close("gradient", pulls(errors), np.clip(errors, -1, 1), "Keep every step in the graph.")
    print(f"Here is your function, compiled:\n\n{yours.source}")

# %% [markdown]
# **19b. Predict.** We compile the *gradient* of `tg.sin(x).sum()`, and ask for nothing else. Which
# of `np.sin` and `np.cos` will be in the source?

# %% Answer 19b
guess = ...  # "sin", "cos" or "both"

# %%
with exercise("19b", guess):
    slopes = tg.jit(tg.grad(lambda x: tg.sin(x).sum()))
    slopes(fresh.normal(size=3))
    used = [name for name in ("sin", "cos") if f"np.{name}(" in slopes.source]
    outcome = "both" if len(used) == 2 else used[0]
    expect(guess == outcome, "Both are traced. Which results does the gradient need?")
    print(slopes.source)
    print("The forward pass has gone, since no line of the backward pass used its result.")

# %% [markdown]
# **19c. Drop the needless lines.** Write that part of the compiler. `lines` is a trace like the
# spies': a list of tuples `(result, left, sign, right)`. Return a list of just those that are
# needed to work out the name `wanted`, in their old order. For example, `t3` needs only the first
# and last of these:
#
# ```python
# [("t1", "w", "*", "x"), ("t2", "x", "+", "x"), ("t3", "t1", "+", "w")]
# ```


# %% Answer 19c
def needed_lines(lines, wanted):
    raise NotImplementedError


# %%
with exercise("19c"):
    for _attempt in range(20):
        trace, rests_on = [], {"w": set(), "x": set()}
        for number in range(1, 9):
            one, other = fresh.choice(list(rests_on), 2).tolist()
            trace.append((f"t{number}", one, "*", other))
            rests_on[f"t{number}"] = {f"t{number}"} | rests_on[one] | rests_on[other]
        yours = needed_lines(list(trace), "t7")
        expect(isinstance(yours, list), "Return a list of the lines that you keep.")
        kept, ours = {line[0] for line in yours}, rests_on["t7"]
        said = f"For t7 in {trace}, you"
        hint = "If a line is needed, so are both of its inputs. Which end should you start from?"
        expect(ours <= kept, f"{said} drop {sorted(ours - kept)}. {hint}")
        expect(kept <= ours, f"{said} keep {sorted(kept - ours)}, which t7 does not need.")
        in_order = [line for line in trace if line[0] in ours]
        expect(list(map(tuple, yours)) == in_order, "Give each line once, in the old order.")

# %% [markdown]
# **19d. Find the bug.** This function should take the mean off a tensor. Its result is right, but
# it does not compile, and the engine gives it the wrong gradient. One small change mends both.


# %% Answer 19d
def centred(x):
    return x - x.data.mean()


# %%
with exercise("19d"):
    some_x, some_g = fresh.normal(size=(2, 5))
    yours = tg.grad(lambda x: (centred(x) * some_g).sum())(some_x)
    hint = "The mean depends on x too. Is it in the graph?"
    expect_close("gradient", yours, some_g - some_g.mean(), hint)
    expect_close("result", tg.jit(centred)(some_x), some_x - some_x.mean(), "Take off the mean.")

# %% [markdown]
# **19e. Be the compiler.** Write out one step of plain descent for the neuron of
# [lesson 5](05_titanic.py). Its chance is `p = sigmoid(w * x + b)`, and its loss is the mean
# cross-entropy. `x` and `y` are arrays with a number for each row, and the rest are plain numbers.
# Return the pair `(new_w, new_b)`, with NumPy alone. When you pass, you can compare your lines with
# the compiler's.


# %% Answer 19e
def neuron_step(w, b, x, y, lr):
    raise NotImplementedError


# %%
with exercise("19e"):
    some_w, some_b, some_rate = fresh.uniform(0.5, 1.5, 3).tolist()
    some_x, some_y = fresh.uniform(0.5, 2, 6), np.array([0.0, 1, 0, 0, 1, 0])
    our_w, our_b = tg.Parameter(some_w, name="w"), tg.Parameter(some_b, name="b")
    our_step = tg.jit_step(
        lambda x, y: nn.binary_cross_entropy_with_logits(our_w * x + our_b, y),
        tg.optim.SGD([our_w, our_b], lr=some_rate),
    )
    our_step(some_x, some_y)
    with no_autodiff():
        yours = neuron_step(some_w, some_b, some_x, some_y, some_rate)
    expect(isinstance(yours, tuple | list) and len(yours) == 2, "Return the pair (new_w, new_b).")
    hint = "Each row's logit gets p - y, divided by the number of rows. Step against the gradient."
    expect_close("step in b", yours[1] - some_b, our_b.item() - some_b, hint, rtol=5e-3)
    hint = "The bias is right. What is w multiplied by, on its way to the logit?"
    expect_close("step in w", yours[0] - some_w, our_w.item() - some_w, hint, rtol=5e-3)
    print(f"Here is the step as the compiler wrote it:\n\n{our_step.source}")

# %% [markdown]
# ## What to remember
#
# - The graph is the same at every step, so it can be recorded once. That record is a trace.
# - The backward pass is made of ops too. Written out, it is the formulas that you would derive on
#   paper.
# - A compiled step gives the same numbers without the book-keeping, and without the lines that
#   nothing needs.
# - A trace sees only ops. Make a choice with `tg.where`, and keep your numbers in the graph.
