# %% [markdown]
# # 23. Diffusion
#
# A program that makes pictures starts from pure noise, and ends with something that could be a
# photograph. How do you train a net to do that, when nobody can say which noise should become which
# picture?
#
# We will build such a model, small enough to watch. Our "pictures" have two pixels, so each is a
# point in the plane. The real ones lie on a ring of radius 2. Noise is a point from the standard
# bell of [lesson 22](22_autoencoders.py), with one draw for each of its two numbers. The task is to
# turn new noise into new points on the ring.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)

angles = rng.uniform(0, 2 * np.pi, 1000)
ring = 2 * np.column_stack([np.cos(angles), np.sin(angles)])
noise = rng.normal(size=(400, 2))  # kept for testing

# %% [markdown]
# We also need a way to judge a set of points, by their distances from the centre, and a way to see
# it.


# %%
def report(name, points):
    radius = np.hypot(points[:, 0], points[:, 1])
    share = np.mean(abs(radius - 2) < 0.2)
    print(f"{name}: mean radius {radius.mean():.2f}, on the ring {share:.0%}")


def show(groups, file):
    plot = tg.plot_points(groups)
    plot.set_xlabel("first pixel")
    plot.set_ylabel("second pixel")
    plot.set_aspect("equal")  # so that a circle looks round
    plot.figure.savefig(file)


# %% [markdown]
# ## In one jump
#
# The plain way is to give a net some noise, with a real point as its target. `learn` is our usual
# loop, with the mean squared error. It calls `make_batch` for new inputs and targets at each step.
# The targets will be very noisy, so it also lowers the rate steadily to 0, which lets the weights
# settle.


# %%
def learn(net, make_batch, steps):
    optimizer = tg.optim.Adam(net.parameters(), lr=0.01)
    losses = []
    for step in range(1, steps + 1):
        inputs, targets = make_batch()
        loss = nn.mse(net(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        optimizer.lr = 0.01 * (1 - step / steps)
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"Step {step}: loss {np.mean(losses[-500:]):.2f}")


# %% [markdown]
# A batch is 128 noise points, each with a real point that is picked at random. After training, we
# give the net our test noise.


# %%
def noise_and_point():
    return rng.normal(size=(128, 2)), ring[rng.integers(0, 1000, 128)]


jumper = nn.MLP([2, 48, 48, 2], "relu")
learn(jumper, noise_and_point, steps=500)
jumped = jumper(noise).data
report("One jump", jumped)
show({"real": ring[:400], "made": jumped}, "23_jump.svg")

# %% [markdown]
# Every point lands in the middle, where there is no data at all. Yet the net has done just what we
# asked.
#
# Suppose that one input comes with several different targets $y$, and that the net must give one
# answer $a$ for them all. As in lesson 22, $E[\ldots]$ is the average over many draws. The average
# loss, and its slope, are
#
# $$
# \begin{aligned}
# L &= E[(a - y)^2] \\
# \frac{\partial L}{\partial a} &= E[2 (a - y)] = 2 (a - E[y])
# \end{aligned}
# $$
#
# The slope is 0 at $a = E[y]$. If the target is $-2$ or $2$, equally often, then answering 2 costs
# $(16 + 0) / 2 = 8$, and answering 0 costs only 4. **With a squared error, a net learns the average
# of the targets that go with each input.** Our noise said nothing about which point would come with
# it, so the net gave the average of the whole ring. The VAE's digits were blurred for the same
# reason.
#
# We will keep the squared error. What we need is a question to which the average is a *useful*
# answer.
#
# ## A journey from data to noise
#
# Going the other way is easy. Take a real point $x$ and a noise point $\epsilon$, and walk in a
# straight line from one to the other, as the time $t$ goes from 0 to 1. The walker's place is
#
# $$
# x_t = (1 - t) \, x + t \, \epsilon
# $$
#
# Its **velocity** is the slope of that with respect to time. (This is the word's everyday sense,
# and has nothing to do with the optimiser.)
#
# $$
# v = \epsilon - x
# $$
#
# With one pixel, $x = 2$ and $\epsilon = -1$, the velocity is $-3$, and at $t = 0.5$ the walker is
# at 0.5. Now picture a whole crowd of walkers, each with its own real point and its own noise. Here
# it is at three times, moved apart so that they lie side by side.

# %%
crowds = {}
for place, t in enumerate([0.1, 0.4, 1]):
    crowd = (1 - t) * ring[:400] + t * noise
    crowds[f"t = {t}"] = crowd + np.array([6 * place, 0])
show(crowds, "23_crowd.svg")

# %% [markdown]
# The ring spreads out like a drop of ink in water, which is where the name **diffusion** comes
# from. If we could play this film backwards, we would turn noise into a ring.
#
# **23a. Both ends of the journey.** You are told a walker's place `x_t`, the time `t` and its
# velocity `v`. Return the pair `x, epsilon`: the real point that it left, and the noise that it
# will reach. `x_t` and `v` are arrays of one shape, and `t` is a number from 0 to 1.


# %% Answer 23a
def ends(x_t, t, v):
    raise NotImplementedError


# %%
with exercise("23a"):
    for when in (fresh.uniform(0.1, 0.4), fresh.uniform(0.6, 0.9)):
        left, reached = fresh.normal(size=(2, 5, 2))
        yours = ends((1 - when) * left + when * reached, when, reached - left)
        expect(yours is not None and len(yours) == 2, "Return two arrays: x, and then epsilon.")
        expect_close("x", yours[0], left, "For how long has it been walking?")
        expect_close("epsilon", yours[1], reached, "For how long has it still to walk?")

# %% [markdown]
# ## The average velocity
#
# To walk backwards we need the velocity. But when we make a new point, we know only where we are
# and what the time is. Many walkers pass through that place at that time, in different directions.
#
# Take a world of one pixel, in which the real data is $1$ or $-1$, equally often. At $t = 0.5$ we
# find a walker at 0.25. Since $0.25 = 0.5 x + 0.5 \epsilon$, there are two stories of how it got
# there.
#
# | It left $x$ | So $\epsilon$ is | And $v$ is | $e^{-\epsilon^2/2}$ |
# |---|---|---|---|
# | $1$ | $-0.5$ | $-1.5$ | $0.882$ |
# | $-1$ | $1.5$ | $2.5$ | $0.325$ |
#
# The last column is the height of the standard bell at that noise, but for a constant factor. It
# says how common such noise is. As many walkers left $1$ as left $-1$, so for every 882 here with
# the first story, there are 325 with the second. Their average velocity is
#
# $$
# \frac{882 \cdot (-1.5) + 325 \cdot 2.5}{882 + 325} \approx -0.42
# $$
#
# To confirm it, send off a million walkers, and look at those who are near 0.25 at half time. They
# are only a sample, so expect to be off by a few hundredths.

# %%
starts = rng.choice([-1, 1], size=1_000_000)
finishes = rng.normal(size=1_000_000)
here = abs(0.5 * starts + 0.5 * finishes - 0.25) < 0.02
print(f"Average velocity: {(finishes - starts)[here].mean():.2f}")

# %% [markdown]
# **23b. Two stories, by hand.** In the same world, a walker is at 0.2 when $t = 0.8$. What share of
# the walkers there left from $x = 1$, as a number from 0 to 1? What is the average velocity there?
# Give three significant figures.

# %% Answer 23b
share_from_one = ...
average_velocity = ...

# %%
with exercise("23b", share_from_one, average_velocity):
    sources = np.array([1, -1])
    needed = (0.2 - 0.2 * sources) / 0.8
    shares = tg.softmax(-(needed**2) / 2)
    hint = "Find the noise that each story needs, and then the bell's height at each."
    expect_close("share", share_from_one, shares[0], hint, rtol=5e-3)
    hint = "Each story's velocity is its noise minus its x. Weight the two by their shares."
    expect_close("velocity", average_velocity, shares @ (needed - sources), hint, rtol=1e-2)

# %% [markdown]
# ## Why the average is enough
#
# No walker in our table has the velocity $-0.42$, just as no real point lay in the middle of the
# ring. But this time the average is all that we need.
#
# Stand at a gate on a busy path. Near you there are 30 people on each metre who walk to the right
# at 2 metres a second, and 10 on each metre who walk to the left at the same speed. Each second, 60
# pass you going right and 20 going left. So the crowd on your right grows by
#
# $$
# 30 \cdot 2 + 10 \cdot (-2) = 40
# $$
#
# Now order all 40 people on each metre to walk at their average velocity, which is $40 / 40 = 1$.
# Each second, $40 \cdot 1 = 40$ pass you going right, which has the same effect. That is no
# accident. The flow through the gate is the sum of the velocities on a metre, and a sum is the
# count times the average.
#
# Put such a gate at every place, and give the order afresh at every moment. The number of people
# between two gates changes only by what flows through them, and no flow has changed. So **if
# everyone moves at the average velocity for their place and time, the crowd as a whole changes
# shape exactly as before.** Each person takes a new, curved route, but the film of the crowd is the
# same.
#
# And this film can be played backwards, because a velocity now depends only on the place and the
# time. Start with a crowd of noise at $t = 1$. Take a short time $d$, and step against the average
# velocity $\bar v$:
#
# $$
# x_{t-d} \approx x_t - d \, \bar v(x_t, t)
# $$
#
# Repeat until $t = 0$, and the crowd has the shape of the data.
#
# We argued this for a line, and by counting people. We take it on trust that it holds in the plane
# and with any number of pixels, and that the error of the steps shrinks to nothing as they get
# shorter. Proving those takes more calculus than we have.
#
# ## Learning it
#
# For real data we cannot list the stories. But we know how to get an average: ask a net for the
# velocity, and use the squared error. What ruined our first try now does the work.
#
# $$
# L = E\left[ \big( \text{net}(x_t, t) - (\epsilon - x) \big)^2 \right]
# $$
#
# Each row of a batch gets a real point, new noise and a random time. The net has three inputs: the
# two numbers of the place, and the time.


# %%
def place_and_velocity():
    x = ring[rng.integers(0, 1000, 128)]
    epsilon = rng.normal(size=(128, 2))
    t = rng.random((128, 1))  # evenly from 0 to 1
    x_t = (1 - t) * x + t * epsilon
    return np.column_stack([x_t, t]), epsilon - x


net = nn.MLP([3, 48, 48, 2], "relu")
learn(net, place_and_velocity, steps=2000)

# %% [markdown]
# The loss stays above 1.5, and that is no fault. The net cannot know which walker it has been
# shown, so even the true average is far from most of the targets. We must judge it by what it
# makes. So we walk our 400 noise points back in 40 steps, and keep the places on the way.


# %%
def velocity(points, t):
    return net(np.column_stack([points, np.full(len(points), t)])).data


def walk_back(points, steps):
    route = [points]
    for step in range(steps):
        t = 1 - step / steps
        route.append(route[-1] - velocity(route[-1], t) / steps)
    return np.array(route)  # (steps + 1, rows, 2)


route = walk_back(noise, steps=40)
report("40 steps", route[-1])
show({"noise": noise, "made": route[-1]}, "23_made.svg")

# %% [markdown]
# Over 90% of the points end within 0.2 of the ring, and they go all the way round it. None was
# copied from the data: each came from its own noise. Here are the routes of the first 20, with a
# dot for each step.

# %%
few = route[:, :20]
parts = {"on the way": few.reshape(-1, 2), "start": few[0], "end": few[-1]}
show(parts, "23_routes.svg")

# %% [markdown]
# Most points first drift in towards the middle, and then turn and head out to the ring. Early on, a
# walker could have come from any real point, so it aims at their average. As the time runs down,
# fewer stories fit its place, and it settles on one part of the ring.
#
# Notice what backprop had to do. It never went through the 40 steps, as it would for the recurrent
# net of [lesson 14](14_recurrence.py). Each row of training was one pass through a small net, with
# a known target. That is much of why these models train so steadily.
#
# Large picture makers work in this way, with a far larger net, and with many thousands of numbers
# in place of our two. The form that we built, with straight journeys, is also called **flow
# matching**. Other forms ask the net for the noise or for the real point, and exercise 23a shows
# how the velocity gives both. Some also add a little new noise at each step back.
#
# ## Exercises
#
# **23c. Predict.** Forty steps cost forty passes through the net. Suppose that we take just one,
# with `walk_back(noise, steps=1)`. Do the points end on the ring, bunch up in the middle, or stay
# spread out like the noise?

# %% Answer 23c
guess = ...  # "ring", "middle" or "noise"

# %%
with exercise("23c", guess):
    expect(guess in ("ring", "middle", "noise"), 'Answer "ring", "middle" or "noise".')
    reach = np.hypot(*walk_back(noise, steps=1)[-1].T).mean()
    outcome = "middle" if reach < 0.6 else "noise" if reach < 1.7 else "ring"
    hint = "At t = 1 the place is epsilon itself. What is the average of epsilon - x there?"
    expect(guess == outcome, hint)
    for count in (1, 2, 5, 10):
        report(f"In {count}", walk_back(noise, count)[-1])
    print("At t = 1 the place says nothing about x, so one whole step lands on the average x.")
    print("That is our first try again. The routes turn, and it takes short steps to follow them.")

# %% [markdown]
# **23d. Find the bug.** We need not start from pure noise. To get a variation on a real point, mix
# in noise up to the time `start`, and walk back from there. Picture editors do this to redraw a
# sketch. `walk_back_from` is given points at the time `start`, and should bring them to the time 0
# in `steps` equal steps. It works when `start` is 1, but not when it is 0.3. Mend it.


# %% Answer 23d
def walk_back_from(points, start, steps):
    for step in range(steps):
        t = start * (1 - step / steps)
        points = points - velocity(points, t) / steps
    return points


# %%
with exercise("23d"):
    long_route = walk_back(fresh.normal(size=(100, 2)), steps=200)
    for done in (int(fresh.integers(120, 150)), int(fresh.integers(40, 80))):
        yours = walk_back_from(long_route[done].copy(), 1 - done / 200, 200 - done)
        expect(np.shape(yours) == (100, 2), "Return the last places only, in the shape of points.")
        miss = np.hypot(*(yours - long_route[-1]).T).mean()
        expect(
            miss < 0.03,
            f"From t = {1 - done / 200:.2f}, your points end {miss:.2f} from where they should. "
            "A move is a velocity times a time. How much time does each of your steps take?",
        )

# %% [markdown]
# **23e. Make what is asked for.** A picture maker is told what to draw, and that is only one more
# input to the net. Write `train(points, labels)`. `points` has the shape `(2000, 2)`. Each of the
# 2,000 `labels` is 0 for a point of a ring, or 1 for a point of a cross.
#
# Return one trained net with four inputs, in this order: the two numbers of $x_t$, the time and the
# label. It gives the two numbers of the velocity. You may call `learn`: two hidden layers of 48
# ReLUs, and 2,000 steps on batches of 128, are enough. The check walks new noise back in 40 steps,
# once with each label. For each shape, 75% of what you make must lie within 0.2 of the shape, and
# 75% of the shape must have one of your points that near.


# %% Answer 23e
def train(points, labels):
    raise NotImplementedError


# %%
with exercise("23e"):
    turns, along = fresh.uniform(0, 2 * np.pi, 1400), fresh.uniform(-1.5, 1.5, 1400)
    shapes = {
        "ring": 2 * np.column_stack([np.cos(turns), np.sin(turns)]),
        "cross": np.column_stack([along, along * fresh.choice([-1, 1], 1400)]),
    }
    order = fresh.permutation(2000)
    given = np.vstack([each[:1000] for each in shapes.values()])
    yours = train(given[order], np.repeat([0, 1], 1000)[order])
    expect(callable(yours), "Return the net itself, such as an nn.MLP.")
    if isinstance(yours, nn.Module):
        yours.eval()
    made = {}
    for label, (shape, real) in enumerate(shapes.items()):
        walkers = fresh.normal(size=(400, 2))
        for when in np.arange(40, 0, -1) / 40:
            asked = np.column_stack([walkers, np.full((400, 2), [when, label])])
            walkers = walkers - yours(asked).data / 40
        close = ((walkers[:, None] - real[1000:]) ** 2).sum(axis=2) < 0.2**2
        near, covered = close.any(axis=1).mean(), close.any(axis=0).mean()
        print(f"The {shape}: {near:.0%} of your points are near it, and cover {covered:.0%} of it.")
        hint = "Is each label that of its own point, and each target the noise minus the point?"
        expect(min(near, covered) >= 0.75, f"The target is 75%. {hint} If so, train for longer.")
        made[f"asked for a {shape}"] = walkers
    show(made, "23_asked.svg")

# %% [markdown]
# ## What to remember
#
# - With a squared error, a net learns the average of the targets that go with each input. In one
#   jump from noise to data, that average is a blur.
# - Mixing data with noise is easy, and gives any number of training rows. The net learns the
#   average velocity at each place and time.
# - A crowd that moves at its average velocity changes shape just as the real crowd does. So many
#   short steps against that velocity turn noise into data.
# - Training takes one pass through the net for each row. Only making something new takes many.
