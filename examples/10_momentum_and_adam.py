# %% [markdown]
# # 10. Momentum and Adam
#
# Backprop tells us the slope where we stand. So far we have used each gradient for one step, and
# then thrown it away. Could we walk downhill faster if we remembered the earlier ones?
#
# In [lesson 3](03_learning_rate.py), descent crawled along a narrow valley, and we cured that by
# standardising the inputs. But the inputs of a hidden layer change as the net learns, so we cannot
# put them right once and for all. Nets are full of narrow valleys, and we need a better way to walk
# them.
#
# ## A valley that descent cannot walk
#
# Here is the smallest example. There are two weights: $a$ says how far we are along the valley, and
# $c$ how far across it. The bottom is at $(0, 0)$.
#
# $$
# L = \tfrac12 a^2 + \tfrac12 \cdot 50\,c^2
# $$
#
# The gradient of $a$ is $a$, and that of $c$ is $50c$. So a step of descent, at the rate $\eta$,
# multiplies each weight by a factor of its own:
#
# $$
# \begin{aligned}
# a &\leftarrow (1 - \eta)\,a \\
# c &\leftarrow (1 - 50\eta)\,c
# \end{aligned}
# $$
#
# If $\eta$ is over $2/50 = 0.04$, the second factor is below $-1$, and $c$ grows at every step. Let
# us go as close to that as we dare, with $\eta = 0.037$. The factors are then $0.963$ and $-0.85$.
#
# The first cell sets up the valley. Its function `show` prints the loss at the end of a path, and
# draws the path.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh

SEED = 0
rng = np.random.default_rng(SEED)


def valley(along, across, steepness=50):
    return (along**2 + steepness * across**2) / 2


def show(name, path):
    print(f"{name} ends with a loss of {valley(*path[-1]):.3g}")
    trail = np.linspace(path[:-1], path[1:], 40).reshape(-1, 2)  # joins the steps
    plot = tg.plot_points({"trail": trail, "steps": path, "bottom": [[0, 0]]})
    plot.set_title(name)
    plot.set_xlabel("a, along the valley")
    plot.set_ylabel("c, across it")
    return plot.figure


# %% [markdown]
# Now take 40 steps from $(-10, 1)$. The array `place` holds both weights, and `valley(*place)` is
# short for `valley(place[0], place[1])`.

# %%
place = np.array([-10.0, 1.0])
path = [place]
for _ in range(40):
    gradient = np.array([1, 50]) * place
    place = place - 0.037 * gradient
    path.append(place)

show("Descent", path).savefig("10_descent.svg")

# %% [markdown]
# The steps start at the top left. They land on the two walls in turn, above the floor and below it,
# while they creep to the right. After 40 steps we are still more than 2 from the bottom. The steep
# direction limits the rate, and the gentle direction pays for it.
#
# ## Momentum
#
# Look at what the gradients say, one after another. Across the valley they say "up, down, up,
# down". Along it they say "right, right, right, right". If we added them up, the first kind would
# cancel, and the second would grow.
#
# A plain total would never forget anything, and would still be pushing us right long after we had
# passed the bottom. So we let it fade. At each step we multiply the total by a number $\beta$
# (beta) between 0 and 1, and then add the new gradient $g$. Each weight $w$ has such a total,
# called its **velocity** $v$. It starts at 0, and it takes the gradient's place in the step:
#
# $$
# \begin{aligned}
# v &\leftarrow \beta v + g \\
# w &\leftarrow w - \eta v
# \end{aligned}
# $$
#
# This method is called **momentum**, and so is the number $\beta$. Think of a heavy ball, which
# keeps some of its speed from one moment to the next. With $\beta = 0$ it is plain descent.
#
# Try $\beta = 0.5$ on gradients that agree, and on gradients that flip. Each $v$ is half of the one
# above it, plus the $g$ beside it.
#
# | Step | $g$ agrees | $v$ | $g$ flips | $v$ |
# |---|---|---|---|---|
# | 1 | 1 | 1 | 1 | 1 |
# | 2 | 1 | 1.5 | −1 | −0.5 |
# | 3 | 1 | 1.75 | 1 | 0.75 |
# | 4 | 1 | 1.875 | −1 | −0.625 |
#
# Where does the last column end up? Suppose that it settles into flipping between $-u$ and $u$. A
# step with $g = 1$ must then turn $-u$ into $u$:
#
# $$
# u = \beta \cdot (-u) + 1
# \quad\Rightarrow\quad
# u = \frac{1}{1 + \beta}
# $$
#
# That is $2/3$ here. So gradients that flip count for less than before, while those that agree
# count for more. This is just what the valley needs. Here is the same walk at the same rate, with
# $\beta = 0.65$.

# %%
place, velocity = np.array([-10.0, 1.0]), 0
path = [place]
for _ in range(40):
    gradient = np.array([1, 50]) * place
    velocity = 0.65 * velocity + gradient
    place = place - 0.037 * velocity
    path.append(place)

show("Momentum", path).savefig("10_momentum.svg")

# %% [markdown]
# The steps now stride to the right, and pile up at the bottom. The loss is below 0.01, where
# descent left it at 2.45. We used no more gradients than before.
#
# `tg.optim.SGD` does the same if you give it `momentum=`. The function below walks the valley with
# any of our optimisers, and lets backprop find the gradients. Its `**options` collects any other
# named arguments, and hands them on to the optimiser. A star unpacks a tensor just as it does an
# array, and `.tolist()` copies out its numbers.


# %%
def walk(kind, steepness=50, **options):
    place = tg.Parameter([-10.0, 1.0])
    optimizer = kind([place], **options)
    path = [place.tolist()]
    for _ in range(40):
        optimizer.zero_grad()
        valley(*place, steepness).backward()
        optimizer.step()
        path.append(place.tolist())
    return np.array(path)


rolled = walk(tg.optim.SGD, lr=0.037, momentum=0.65)
print("The same path as ours:", np.allclose(rolled, path))

# %% [markdown]
# The two paths agree. Try a momentum of 0.95, and `show` the path: the ball now keeps so much speed
# that it rolls far past the bottom. For nets, 0.9 is the usual choice.
#
# **10a. Top speed.** On a long, even slope, the gradient is the same at every step. With a momentum
# of 0.95, how many times as long as plain descent's do the steps become in the end? Set
# `times_as_long` to that number, to within 1%.

# %% Answer 10a
times_as_long = ...

# %%
with exercise("10a", times_as_long):
    speed = 0
    for _ in range(1000):
        speed = 0.95 * speed + 1
    hint = "At top speed, one more step leaves v as it was. Write that as an equation for v."
    expect_close("factor", times_as_long, speed, hint, rtol=0.01)

# %% [markdown]
# ## A step size for each weight
#
# Momentum still has one rate for all the weights. Make the walls 100 times as steep again, and that
# rate must be 100 times as small.

# %%
steep = walk(tg.optim.SGD, steepness=5000, lr=0.00037, momentum=0.65)
print(f"After 40 steps, a has gone from -10 to {steep[-1, 0]:.1f}")

# %% [markdown]
# We have hardly moved. The trouble is that a step is in proportion to its gradient. At the start,
# the gradient of $c$ is 5,000, although $c$ is only 1 from the bottom. The gradient of $a$ is
# $-10$, and it has 10 to go. The size of a gradient is a poor guide to how far a weight should
# move.
#
# So let us take the size out: divide each weight's gradient by its own typical size. We could
# divide by $|g|$ itself, but then every step would have the same length, even when the gradients
# flip from side to side. It is better to use averages over the recent steps.
#
# A **running average** $m$ moves a small part of the way towards each new value. This one follows
# the gradient:
#
# $$
# m \leftarrow 0.9\,m + 0.1\,g
# $$
#
# It is momentum's velocity with $\beta = 0.9$, scaled down by ten. To measure the gradient's size,
# whatever its sign, we keep a second and slower running average, of its square:
#
# $$
# s \leftarrow 0.999\,s + 0.001\,g^2
# $$
#
# The typical size is then $\sqrt{s}$, and we step by $\eta\, m / \sqrt{s}$. If the gradient is
# 5,000 every time, $m$ and $\sqrt{s}$ both come to 5,000, and the step is $\eta$. If it is 0.01
# every time, the step is $\eta$ again. If it keeps flipping, $m$ is near 0 but $\sqrt{s}$ is not,
# and the step is short.
#
# ### The first few steps
#
# There is one flaw. Both averages start at 0, so at first they are too small. Suppose that the
# gradient is always 10. Then $m$ ought to be 10, but it goes 1, 1.9, 2.71, and so on.
#
# We can work out just how short it falls. For a steady gradient $g$, look at the gap $g - m$ after
# a step:
#
# $$
# g - (0.9\,m + 0.1\,g) = 0.9\,(g - m)
# $$
#
# Each step multiplies the gap by 0.9. It starts as $g$, so after $t$ steps it is $0.9^t g$, and
#
# $$
# m = (1 - 0.9^t)\,g
# $$
#
# To put that right, divide by $1 - 0.9^t$. Indeed $1 / 0.1$, $1.9 / 0.19$ and $2.71 / 0.271$ are
# all 10. The same argument holds for $s$, with 0.999. So, counting the steps from $t = 1$, we first
# update $m$ and $s$, and then take this step:
#
# $$
# \begin{aligned}
# \hat m &= \frac{m}{1 - 0.9^t} \\
# \hat s &= \frac{s}{1 - 0.999^t} \\
# w &\leftarrow w - \eta\,\frac{\hat m}{\sqrt{\hat s} + 10^{-8}}
# \end{aligned}
# $$
#
# The hats mark the corrected averages, which serve for this step only. The tiny $10^{-8}$ saves us
# from dividing by 0. This method is called **Adam**, and it or a close relative trains most of
# today's nets.
#
# Work out its first step in our valley. At $t = 1$, the corrections give $\hat m = g$ and
# $\hat s = g^2$. So the step is $-\eta\,g / |g|$. With $\eta = 0.3$, $a$ should go from $-10$ to
# $-9.7$, and $c$ from 1 to 0.7. `tg.optim.Adam` can confirm it.

# %%
adam_path = walk(tg.optim.Adam, lr=0.3)
print("After one step:", adam_path[1].round(6))
show("Adam", adam_path).savefig("10_adam.svg")

# %% [markdown]
# The steps move right by almost 0.3 at a time, and slow down as the slope eases. Across the valley
# they swing gently, and the swings die away. Adam beats plain descent here, though not our
# well-chosen momentum. Its merit is that the rate now has a plain meaning: it is roughly the
# furthest that a weight moves in one step.
#
# **10b. Write Adam.** Use NumPy, and no optimiser of ours. `value` is an array of weights, and
# `gradient_at(value)` gives their gradients, as an array of the same shape. Take `steps` steps at
# the rate `rate`, and return the weights that you end with.


# %% Answer 10b
def adam(gradient_at, value, rate, steps):
    raise NotImplementedError


# %%
with exercise("10b"):
    start, pace = fresh.uniform([-12, 1], [-8, 2]), fresh.uniform(0.05, 0.1)
    ours = tg.Parameter(start)
    our_adam = tg.optim.Adam([ours], lr=pace)
    for count in range(1, 31):
        our_adam.zero_grad()
        valley(*ours).backward()
        our_adam.step()
        hint = "Keep m and s from step to step, and do not store the corrected averages in them."
        if count == 1:
            hint = "The first step moves each weight by the rate. Correct both averages, at t = 1."
        yours = adam(lambda at: np.array([1, 50]) * at, start.copy(), pace, count)
        expect_close(f"value after step {count}", yours, ours, hint)

# %% [markdown]
# **10c. Steeper walls.** Momentum stalled when the steepness went from 50 to 5,000. Now send Adam
# down that steeper valley, with its rate left at 0.3. Compared with the path in the last picture,
# what does it do? Decide from the formulas, before you run anything.

# %% Answer 10c
guess = ...  # "flies out", "crawls" or "same path"

# %%
with exercise("10c", guess):
    steeper = walk(tg.optim.Adam, steepness=5000, lr=0.3)
    gap = np.abs(steeper - walk(tg.optim.Adam, lr=0.3)).max()
    seen = "same path" if gap < 1e-6 else "flies out" if abs(steeper).max() > 20 else "crawls"
    hint = "Each gradient of c is 100 times as large. What does that do to m, and to the root of s?"
    expect(guess == seen, hint)
    print("The two paths agree to six decimal places. The factor of 100 is in both")
    print("m and the root of s, so it cancels.")

# %% [markdown]
# ## On a real net
#
# Does any of this help with thousands of weights, and the rough gradients of minibatches? We train
# a net on the digits of [lesson 9](09_softmax.py) three times, from the same first weights. The
# loop is the one that you know. Only the optimiser changes, and we record the loss on all the rows
# after each epoch.

# %%
pictures, labels = data.digits()
pixels = pictures.reshape(-1, 64)


def learn_digits(kind, **options):
    tg.seed(SEED)
    net = nn.MLP([64, 32, 10], "relu")
    optimizer = kind(net.parameters(), **options)
    losses = []
    for _ in range(15):
        for x, y in tg.batches(pixels, labels, size=64):
            optimizer.zero_grad()
            nn.cross_entropy(net(x), y).backward()
            optimizer.step()
        losses.append(nn.cross_entropy(net(pixels), labels).item())
    return losses


# %%
runs = {
    "descent": learn_digits(tg.optim.SGD, lr=0.05),
    "momentum": learn_digits(tg.optim.SGD, lr=0.05, momentum=0.9),
    "Adam": learn_digits(tg.optim.Adam, lr=0.01),
}
for name, losses in runs.items():
    print(f"Digits with {name}: {losses[-1]:.3f}")
picture = tg.plot_loss(runs)
picture.set_xlabel("epoch")
picture.figure.savefig("10_digits.svg")

# %% [markdown]
# Both momentum and Adam end with a small fraction of descent's loss. With a search for its best
# rate, descent would close some of that gap. Adam needs less searching: for the small nets of this
# course, try 0.01 first, and 0.003 or 0.001 if the loss jumps about.
#
# A minibatch's gradient is never quite the true one, so the weights go on jittering even at the
# bottom. It often helps to lower the rate towards the end. In place of a number, you can pass
# `lr=tg.optim.cosine_decay(0.01, steps)`, which falls smoothly from 0.01 to 0 over that many steps.
# (It counts steps, not epochs: the run above has 15 epochs of 29 batches, so 435 steps.) Such a
# plan for the rate is called a **schedule**.
#
# ## Exercises
#
# **10d. Find the bug.** `settle` should take `steps` steps of Adam, at a rate of 0.1, on the
# parameter `w`. `loss_of(w)` gives the loss, and nothing need be returned. The code runs, and the
# loss falls at first. But `w` then hops to and fro by 0.1 for ever. Mend it.


# %% Answer 10d
def settle(loss_of, w, steps):
    for _ in range(steps):
        optimizer = tg.optim.Adam([w], lr=0.1)
        optimizer.zero_grad()
        loss_of(w).backward()
        optimizer.step()


# %%
with exercise("10d"):
    start = fresh.uniform(0.5, 1, 2)
    yours, ours = tg.Parameter(start), tg.Parameter(start)
    settle(lambda w: valley(*w), yours, 25)
    our_adam = tg.optim.Adam([ours], lr=0.1)
    for _ in range(25):
        our_adam.zero_grad()
        valley(*ours).backward()
        our_adam.step()
    hint = "Where are m, s and t kept, and how long do they last? Gradients must still be cleared."
    expect_close("w after 25 steps", yours, ours, hint)

# %% [markdown]
# **10e. Two spirals, on a budget.** The next cell draws two classes of points that wind round each
# other. Write `train(batches)`, which builds a net, trains it, and returns it. Your net takes rows
# of 2 numbers, and gives one logit for each row, which is above 0 for class 1.
#
# You can loop over `batches` just once, with `for x, y in batches:`. It gives 400 minibatches. Each
# `x` has the shape `(64, 2)`, and each `y` holds 64 zeros and ones. Take one step for each, with
# `nn.binary_cross_entropy_with_logits` as the loss. The target is 95% right on new points. Two
# hidden layers of 32 ReLUs are enough, if you choose the optimiser and its rate well.


# %%
def spirals(count, rng):
    far, arm = rng.uniform(0.3, 2, count), rng.integers(0, 2, count)
    angle = np.pi * (1.5 * far + arm)
    points = np.column_stack([far * np.cos(angle), far * np.sin(angle)])
    return points + rng.normal(0, 0.03, (count, 2)), arm


picture = tg.plot_points(*spirals(500, rng))
picture.set_xlabel("first input")
picture.set_ylabel("second input")
picture.figure.savefig("10_spirals.svg")


# %% Answer 10e
def train(batches):
    raise NotImplementedError


# %%
with exercise("10e"):
    trained = train(spirals(64, fresh) for _ in range(400))
    expect(callable(trained), "Return the net.")
    new_points, arms = spirals(2000, fresh)
    logits = trained(new_points).data.ravel()
    expect(logits.size == 2000, "The net must give one logit for each row.")
    score = np.mean((logits > 0) == arms)
    print(f"Your net gets {score:.1%} of the new points right.")
    expect(score >= 0.95, "400 steps are few. Try momentum or Adam, and rates 3 times apart.")

# %% [markdown]
# ## What to remember
#
# - With plain descent, the steepest direction limits the rate, and the gentle directions crawl.
# - Momentum steps against a fading total of the gradients. Those that agree build up, and those
#   that flip partly cancel.
# - Adam divides a running average of each gradient by its typical size. So every weight moves by up
#   to about $\eta$ a step, however steep its slope.
# - An optimiser has a memory. Make it once, before the loop.
# - Backprop has not changed. An optimiser only decides what to do with the gradients.
