# %% [markdown]
# # 15. Attention: learning where to look
#
# To copy out a phone number backwards, you do not learn it by heart first. You glance back at the
# page for each digit. Can a net learn to glance back?
#
# The recurrent net of [lesson 14](14_recurrence.py) cannot. It reads each symbol once, and all that
# it wants to keep must be squeezed into its state. Let us see how it does at reversing six digits.
# It reads them into a state of 16 numbers, and a linear layer turns that into ten logits for each
# of the six places. `[:, ::-1]` reverses each row, and `nn.cross_entropy` averages over the places
# as well as the rows. `axis=-1` means the last axis.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)

LENGTH, WIDTH = 6, 16
sequences = rng.integers(0, 10, (1500, LENGTH))
seen, unseen = sequences[:1000], sequences[1000:]


def teach(name, net, task):
    adam = tg.optim.Adam(net.parameters(), lr=0.01)
    tg.fit(net, seen, task(seen), loss=nn.cross_entropy, optimizer=adam, epochs=15, batch_size=50)
    right = np.mean(net(unseen).data.argmax(axis=-1) == task(unseen))
    print(f"{name}: {right:.1%} of the digits are right")


# %%
def reverse(digits):
    return digits[:, ::-1]


class Memoriser(nn.Module):
    def __init__(self):
        self.digit = nn.Embedding(10, WIDTH)
        self.reader = nn.RNN(WIDTH, WIDTH)
        self.output = nn.Linear(WIDTH, LENGTH * 10)

    def forward(self, digits):
        _, last = self.reader(self.digit(digits))
        return self.output(last).reshape(-1, LENGTH, 10)


teach("RNN", Memoriser(), reverse)

# %% [markdown]
# It gets more than one digit in five wrong, on a task that needs no thought at all. A larger state
# and more training would help, until the sequences grew longer. We want a layer that can fetch
# what it needs from any place, in one step.
#
# ## A look-up with a gradient
#
# Python has such a thing: the dict. It holds **keys**, each with a **value**. You bring a
# **query**, and get the value whose key matches. But a match is all or nothing. Nudge the query,
# and the answer stays the same or jumps, so there is no slope to learn from.
#
# **Attention** is a soft look-up. Queries and keys are vectors, and it takes three steps.
#
# 1. Give each key a **score**: its dot product with the query, $s_j = q \cdot k_j$. That is large
#    when the two point the same way.
# 2. Turn the scores into **shares** $a_j$ that add up to 1, with the softmax of
#    [lesson 9](09_softmax.py).
# 3. Take that share of each value, and add: the output is $o = \sum_j a_j v_j$.
#
# Try the query $q = (2, 1)$ on three keys. For now, each value is one number.
#
# | Key $k_j$ | Score $s_j$ | Share $a_j$ | Value $v_j$ |
# |---|---|---|---|
# | (1, 0) | 2 | 0.705 | 10 |
# | (0, 1) | 1 | 0.259 | 20 |
# | (−1, 1) | −1 | 0.0351 | 30 |
#
# The output is $7.05 + 5.19 + 1.05 \approx 13.3$: mostly the first value, with a little of the
# others.

# %%
q = tg.Parameter([2, 1], name="q")
K = tg.Parameter([[1, 0], [0, 1], [-1, 1]], name="K")
v = tg.Parameter([10, 20, 30], name="v")

s = (K @ q).named("scores")
a = tg.softmax(s).named("shares")
o = (a @ v).named("o")
tg.draw(o, "15_look_up.svg")

# %% [markdown]
# Each step is an op that has a slope, so a gradient reaches the query, the keys and the values. We
# shall work those orange numbers out below. (On one arrow, `outer(a, b)` is the table of all the
# products $a_i b_j$.)
#
# ## Every place asks at once
#
# In a sequence, every place has a query of its own. Stack the queries as the rows of a matrix $Q$,
# and likewise the keys in $K$ and the values, which may be vectors, in $V$. Then two matrix
# products do all the look-ups:
#
# $$
# \begin{aligned}
# S &= Q K^\top \\
# A &= \operatorname{softmax}(S) \\
# O &= A V
# \end{aligned}
# $$
#
# Row $i$ of $S$ holds the scores that query $i$ gives to all the keys. The softmax works on each
# row by itself. So read a table of shares like this: **the row takes from the column**.
#
# Some places may be out of bounds. A net that predicts the next word must not look at it, or it
# would learn only to copy. Hiding places is called **masking**, and a mask that hides all later
# places is called **causal**.
#
# **15a. No looking ahead.** Turn `scores`, an array of shape `(length, length)`, into shares in
# which each place takes only from itself and from the places before it. Each row must still add up
# to 1. `np.tri(n)` is a square with ones on and below its diagonal, and zeros above.
# `np.where(test, a, b)` takes from `a` where the test is true, and from `b` elsewhere. `np.inf` is
# infinity, and `tg.softmax` works on each row.


# %% Answer 15a
def shares_without_looking_ahead(scores):
    raise NotImplementedError


# %%
with exercise("15a"):
    for size in (3, 5):
        some_scores = fresh.normal(size=(size, size))
        ours = nn.attention(some_scores * size**0.5, np.eye(size), np.eye(size), causal=True)
        hint = "Hide the later places before the softmax. What score gives a share of 0?"
        expect_close("table of shares", shares_without_looking_ahead(some_scores), ours, hint)

# %% [markdown]
# **15b. Ask the right questions.** The four keys below label four places. Choose four queries so
# that each place fetches the value of the place after it, and the last fetches the first's. Each
# must be right to within 1%. (The check halves your scores, for a reason that we shall soon see.)

# %% Answer 15b
keys = np.eye(4)  # ones on the diagonal, and zeros elsewhere
queries = ...  # shape (4, 4): a row for each place

# %%
with exercise("15b", queries):
    expect(np.shape(queries) == (4, 4), "Give four queries, each a row of four numbers.")
    fetched = nn.attention(tg.Tensor(queries), keys, [[10.0], [20], [30], [40]]).data.ravel()
    hint = (
        f"From the values 10, 20, 30 and 40 it fetches {fetched.round(1)}. Point each query at the "
        "key that it wants. If the right keys win, but not by enough, what would make the softmax "
        "more certain?"
    )
    expect_close("result", fetched, [20, 30, 40, 10], hint, rtol=0.01)

# %% [markdown]
# ## How it learns where to look
#
# Go back to the single query, and let $g$ be the gradient that arrives at $o$. Since
# $o = \sum_j a_j v_j$, the slope for each value is its share:
#
# $$
# \frac{\partial L}{\partial v_j} = g\,a_j
# $$
#
# The scores are more interesting. Write out the softmax, so that $o$ is one fraction:
#
# $$
# o = \frac{\sum_i e^{s_i} v_i}{T}, \quad T = \sum_i e^{s_i}
# $$
#
# The score $s_j$ is in one term on top, and in one term of $T$. Use the quotient rule, and write
# the top as $o\,T$. Then use $e^{s_j}/T = a_j$:
#
# $$
# \begin{aligned}
# \frac{\partial o}{\partial s_j} &= \frac{e^{s_j} v_j\,T - o\,T\,e^{s_j}}{T^2} \\
# &= \frac{e^{s_j}}{T}\,(v_j - o) \\
# \frac{\partial L}{\partial s_j} &= g\,a_j\,(v_j - o)
# \end{aligned}
# $$
#
# Raising a score pulls the output towards that place's value. So descent raises the scores of the
# places whose values would be better than the present blend, and lowers the others. Nobody has to
# say where to look. With $g = 1$, our numbers give:
#
# $$
# \begin{aligned}
# 0.705 \times (10 - 13.3) &\approx -2.33 \\
# 0.259 \times (20 - 13.3) &\approx 1.74 \\
# 0.0351 \times (30 - 13.3) &\approx 0.59
# \end{aligned}
# $$

# %%
o.backward()
print("The values get", v.grad.round(3))
print("The scores get", s.grad.round(2))

# %% [markdown]
# **15c. Finish the backward pass.** One step is left: from the scores, $s_j = q \cdot k_j$, back to
# the query and the keys. Take $g = 1$, and return the pair `(d_q, d_K)`, the gradients of $o$ with
# respect to `q` and `K`. The arrays `q`, `K` and `v` have the shapes `(d,)`, `(n, d)` and `(n,)`.
# You may build `d_K` a row at a time, in a loop. Do not use the engine's gradients. `tg.softmax` is
# allowed: given an array, it returns an array.


# %% Answer 15c
def look_up_gradients(q, K, v):
    raise NotImplementedError


# %%
with exercise("15c"):
    some = fresh.normal(size=3), fresh.normal(size=(5, 3)), fresh.normal(size=5)
    ours = [tg.grad(lambda q, K, v: tg.softmax(K @ q) @ v, i)(*some) for i in (0, 1)]
    with no_autodiff():
        yours = look_up_gradients(*some)
    expect(isinstance(yours, tuple | list) and len(yours) == 2, "Return the pair (d_q, d_K).")
    hint = "First find the gradient of each score. The query is in every score, and paths add."
    expect_close("d_q", yours[0], ours[0], hint, rtol=5e-3)
    hint = "Row j of K is in only one score, where it is multiplied by the query."
    expect_close("d_K", yours[1], ours[1], hint, rtol=5e-3)

# %% [markdown]
# ## Why divide by the root of the width
#
# Look again at $a_j (v_j - o)$. Suppose that one score is far above the rest. Then the other places
# have $a_j \approx 0$, and the winner has $v_j \approx o$. So *every* score gets a gradient near 0.
# A net that starts out certain can hardly learn to look elsewhere.
#
# Wide vectors lead to just that. With $d$ numbers in each, a score is a sum of $d$ products:
#
# $$
# s = q_1 k_1 + \dots + q_d k_d
# $$
#
# Before training, take all these numbers to be independent, with mean 0 and variance 1. A product
# $q_1 k_1$ then has the mean 0. Its variance is the mean of $q_1^2 k_1^2$, which for independent
# draws is $1 \times 1$. As in [lesson 12](12_deep_nets.py), the variances add. So $s$ has the
# variance $d$, and the spread $\sqrt d$. At $d = 256$, two scores often differ by 16, and $e^{16}$
# is about nine million. Dividing by $\sqrt d$ brings the spread back to 1.
#
# Test that on 500 random look-ups, each among ten keys.

# %%
for d in (4, 32, 256):
    products = rng.normal(size=(500, 1, d)) * rng.normal(size=(500, 10, d))
    scores = products.sum(axis=-1)
    plain = tg.softmax(scores).max(axis=-1).mean()
    scaled = tg.softmax(scores / np.sqrt(d)).max(axis=-1).mean()
    print(f"d = {d}: spread {scores.std():.1f},", end=" ")
    print(f"top share {plain:.2f}, or {scaled:.2f} if divided")

# %% [markdown]
# Left alone, the top share climbs to over 0.9. Divided, it stays near a third, whatever the width.
# So here is attention in full, which is what `nn.attention(Q, K, V)` computes:
#
# $$
# O = \operatorname{softmax}\!\left(\frac{Q K^\top}{\sqrt d}\right) V
# $$
#
# ## A layer
#
# Where do the queries, keys and values come from? Each place has a vector $x$, such as its digit's
# embedding. Three linear layers turn that into what the place is looking for, what it can be found
# by, and what it hands over. As all three come from one sequence, this is **self-attention**.
#
# Our `x` has the shape `(rows, places, width)`. `@` multiplies the last two axes, for each row by
# itself, and `.mT` transposes just those two.


# %%
class Attention(nn.Module):
    def __init__(self, width):
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width)
        self.value = nn.Linear(width, width)

    def shares(self, x):  # gives (rows, places, places)
        scores = self.query(x) @ self.key(x).mT
        return tg.softmax(scores / np.sqrt(x.shape[-1]))

    def forward(self, x):
        return self.shares(x) @ self.value(x)


# %% [markdown]
# **15d. Predict.** We give this layer the vectors of six places, and note its six outputs. Then we
# give it the same vectors in another order. Are the outputs now the same ones in the `"old order"`,
# the same ones in the `"new order"`, or `"different"` vectors altogether?

# %% Answer 15d
guess = ...  # "old order", "new order" or "different"

# %%
with exercise("15d", guess):
    some_x, order = fresh.normal(size=(6, 4)), [2, 0, 5, 1, 3, 4]
    maps = fresh.normal(size=(3, 4, 4))
    before, after = (nn.attention(*(x @ maps)).data for x in (some_x, some_x[order]))
    outcome = "old order" if np.allclose(after, before) else "different"
    outcome = "new order" if np.allclose(after, before[order]) else outcome
    expect(guess == outcome, "Follow one vector. Does its query change? Does the sum over keys?")
    print("Each vector asks the same query of the same keys, and a sum has no order.")
    print("So it gets the same output, wherever it stands.")

# %% [markdown]
# ## Places
#
# Nothing in the formula says where a key stands. That is fatal for our task, which is all about
# position. The cure is a second embedding, with a learned vector for each *place*, which we add to
# the digit's. `np.arange(6)` is the places, 0 to 5. We train the net without it, and then with it.


# %%
class Reverser(nn.Module):
    def __init__(self, knows_places):
        self.digit = nn.Embedding(10, WIDTH)
        self.place = nn.Embedding(LENGTH, WIDTH) if knows_places else None
        self.attention = Attention(WIDTH)
        self.output = nn.Linear(WIDTH, 10)

    def embed(self, digits):
        x = self.digit(digits)
        return x if self.place is None else x + self.place(np.arange(LENGTH))

    def forward(self, digits):
        return self.output(self.attention(self.embed(digits)))


teach("Without places", Reverser(knows_places=False), reverse)
model = Reverser(knows_places=True)
teach("With places", model, reverse)

# %% [markdown]
# Without places it gets under half: it can tell which digits are there, but not where. With them it
# gets over 99%, after the same training that the RNN had. Here is its table of shares, averaged
# over the unseen sequences. Places 0 to 5 run down the rows and along the columns, and a darker
# square is a larger share.

# %%
shares = model.attention.shares(model.embed(unseen)).data.mean(axis=0)
print("The places look most at", shares.argmax(axis=1))
tg.plot_images(shares).figure.savefig("15_shares.svg")

# %% [markdown]
# The top row takes from the last column, and so on down. The net found that by following
# $a_j (v_j - o)$. Notice too that the gradient reaches any place in one step, so it does not fade
# with distance. The price is that $n$ places need $n^2$ scores.
#
# ## Heads
#
# Now a harder task: each place must name both its left neighbour and its right one, with the ends
# joined in a ring. One look-up could take half from each. But the blend of a 3 and a 7 is much
# like that of a 7 and a 3, so it is hard to tell which was on the left.
#
# So we do several look-ups side by side, each called a **head**. With two heads, we cut each query,
# key and value of 16 numbers into two of 8. Each head has its own scores and its own softmax, with
# $d = 8$. Their outputs are joined end to end, and one more linear layer mixes them. The number of
# weights is the same for any number of heads.
#
# `nn.SelfAttention(width, heads)` does all this. In the task, `np.roll` moves each row round by one
# place, and `np.stack` pairs up the two results.


# %%
def neighbours(digits):  # gives (rows, places, 2)
    return np.stack([np.roll(digits, 1, axis=1), np.roll(digits, -1, axis=1)], axis=-1)


class Neighbours(nn.Module):
    def __init__(self, heads):
        self.digit = nn.Embedding(10, WIDTH)
        self.place = nn.Embedding(LENGTH, WIDTH)
        self.attention = nn.SelfAttention(WIDTH, heads)
        self.output = nn.Linear(WIDTH, 2 * 10)

    def embed(self, digits):
        return self.digit(digits) + self.place(np.arange(LENGTH))

    def forward(self, digits):
        logits = self.output(self.attention(self.embed(digits)))
        return logits.reshape(-1, LENGTH, 2, 10)


# %% [markdown]
# Train it with one head, and then with two. Most books call the shares "attention weights", so we
# ask the layer for them with `return_weights=True`.

# %%
teach("One head", Neighbours(heads=1), neighbours)
two = Neighbours(heads=2)
teach("Two heads", two, neighbours)

mixed, by_head = two.attention(two.embed(unseen), return_weights=True)
tables = by_head.data.mean(axis=0)  # (heads, places, places)
print("Places 0 to 5 look most at", np.sort(tables.argmax(axis=-1).T).tolist())
tg.plot_images(tables, ["head 0", "head 1"]).figure.savefig("15_heads.svg")

# %% [markdown]
# One head gets under 80%, and two get over 95%. Look along any row of the two tables: one head
# takes from the left neighbour, and the other from the right. The heads shared out the work by
# themselves.
#
# ## Exercises
#
# **15e. Find the bug.** `split_heads` should cut an array of shape `(places, width)` into one of
# shape `(heads, places, width // heads)`. Head 0 is to get the first columns of *every* place, head
# 1 the next columns, and so on. This version gives the right shape and no error, but it scrambles
# the places. Try it on `np.arange(12).reshape(3, 4)`, and mend it. `x.swapaxes(i, j)` exchanges two
# axes.


# %% Answer 15e
def split_heads(x, heads):
    places, width = x.shape
    return x.reshape(heads, places, width // heads)


# %%
with exercise("15e"):
    for size, n_heads in [(3, 2), (5, 4)]:
        some_x = fresh.normal(size=(size, 12))
        hint = "reshape keeps the numbers in reading order. Cut each row up, and then move an axis."
        expect_close("result", split_heads(some_x, n_heads), np.hsplit(some_x, n_heads), hint)

# %% [markdown]
# **15f. Train a net to follow a pointer.** So far, where to look has depended only on the place.
# Now it depends on the data. Each row has seven digits. The first is a pointer, from 1 to 6, and
# the answer is the digit at that place: for `3 8 0 5 9 9 2` it is 5.
#
# Write `train(X, y)`, which builds a net, trains it and returns it. `X` has the shape `(1000, 7)`,
# and `y` has `(1000,)`. The net must give logits of shape `(rows, 10)`, and get 95% of new rows
# right. Attention gives an output at every place, so keep just one, with `[:, place]`. About 500
# steps of training should do.


# %% Answer 15f
def train(X, y):
    raise NotImplementedError


# %%
with exercise("15f"):
    all_X = fresh.integers(0, 10, (2000, 7))
    all_X[:, 0] = fresh.integers(1, 7, 2000)
    all_y = all_X[np.arange(2000), all_X[:, 0]]
    your_net = train(all_X[:1000], all_y[:1000])
    expect(callable(your_net), "Return the net itself, once it is trained.")
    yours = np.asarray(your_net(all_X[1000:]).data)
    expect(yours.shape == (1000, 10), f"The logits have the shape {yours.shape}, not (rows, 10).")
    score = np.mean(yours.argmax(axis=1) == all_y[1000:])
    hint = "Does it know the places? Read the answer at the place whose query can see the pointer."
    expect(score >= 0.95, f"It gets {score:.1%} right. {hint} If you do, train for longer.")
    print(f"It gets {score:.1%} right.")

# %% [markdown]
# ## What to remember
#
# - Attention is a soft look-up. Queries and keys give scores, a softmax makes them shares, and the
#   shares blend the values. A mask makes a share 0.
# - A score's gradient is $g\,a_j (v_j - o)$: look more where the value is better than the blend.
# - Scores have a spread of $\sqrt d$. Divide by that, or the softmax starts out certain and passes
#   back little gradient.
# - Attention knows nothing of order, so add an embedding of the place.
# - Heads are look-ups side by side, so that one place can fetch several things.
