# %% [markdown]
# # 9. Ten classes: softmax, and its p − y
#
# Our nets can choose between two answers: survived or died, on or off. How can a net choose among
# ten?
#
# Here are 1,797 handwritten digits, each of 8 × 8 pixels (Alpaydin and Kaynak, 1998; CC BY 4.0). A
# pixel runs from 0 for paper to 1 for ink. The possible answers, 0 to 9, are the classes, and a
# picture's right answer is its **label**. `tg.plot_images` shows the first twenty, with their
# labels.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)

pictures, labels = data.digits()
tg.plot_images(pictures[:20], labels[:20]).figure.savefig("09_digits.svg")

# %% [markdown]
# `pictures` is a stack of tables, so it has three axes: its shape is `(1797, 8, 8)`. But to a net,
# a picture is a row of 64 features. `reshape(-1, 64)` lays each picture out in such a row. The −1
# means "as many rows as it takes".
#
# We want a net that reads new handwriting, and a net can do well on its own rows just by memorising
# them. So we train on a **training set**, and lock the last 500 pictures away as a **test set**. No
# gradient ever comes from those.
#
# ## The obvious way
#
# A label is a number, and we know how to predict a number. So let us train one neuron on the
# squared error, and round what it says.

# %%
pixels = pictures.reshape(-1, 64)
X_train, labels_train = pixels[:-500], labels[:-500]
X_test, labels_test = pixels[-500:], labels[-500:]

neuron = nn.MLP([64, 1])
optimizer = tg.optim.SGD(neuron.parameters(), lr=0.05)
for _ in range(500):
    loss = ((neuron(X_train) - labels_train) ** 2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

right = neuron(X_test).data.round() == labels_test
print(f"One number gets {right.mean():.0%} of the test pictures right.")

# %% [markdown]
# It gets under 30% right, and blind guessing would get 10%. The trouble is that the labels are
# names, and we took them for amounts. If a picture could be a 1 or a 7, the squared error is lowest
# for an answer of 4. But it looks nothing like a 4.
#
# We need a way to say "a 1 or a 7". So we give each class a neuron of its own. As before, we call
# their outputs logits, $z_0$ to $z_9$, and we shall turn those into ten chances.
#
# ## Softmax
#
# Chances must be positive, and add up to 1. Take three classes, with the logits $z = (2, 1, -1)$.
# If we divide by their sum we get $(1, 0.5, -0.5)$, and a chance cannot be negative. So we first
# make each one positive, with $e^z$, and divide after that:
#
# $$
# p_j = \frac{e^{z_j}}{S} \qquad S = \sum_k e^{z_k}
# $$
#
# | Class $j$ | $z_j$ | $e^{z_j}$ | $p_j$ |
# |---|---|---|---|
# | 0 | 2 | 7.389 | 0.705 |
# | 1 | 1 | 2.718 | 0.259 |
# | 2 | −1 | 0.368 | 0.035 |
# | Sum | | 10.475 | 1 |
#
# This is the **softmax**. The largest logit gets the most, but the others get something too. With
# two classes and the logits $(z, 0)$, the first chance is $e^z / (e^z + 1)$. That is the sigmoid of
# [lesson 5](05_titanic.py), so softmax is the same idea for more classes.
#
# Here it is in code. We try our logits, and then the same ones plus 1,000. (`np.errstate` only
# keeps NumPy from printing a warning.)


# %%
def plain_softmax(z):
    return np.exp(z) / np.exp(z).sum()


small = np.array([2.0, 1, -1])
print("Small logits give", plain_softmax(small).round(3))
with np.errstate(all="ignore"):
    print("Large logits give", plain_softmax(small + 1000))

# %% [markdown]
# A computer's numbers end at about $e^{709}$. Anything larger **overflows** to infinity, and
# infinity over infinity is `nan`, "not a number". One `nan` spreads to the loss, and from there to
# every weight.
#
# Yet the true answer is harmless. Add any number $m$ to all the logits, and it cancels:
#
# $$
# \frac{e^{z_j + m}}{\sum_k e^{z_k + m}} = \frac{e^m \, e^{z_j}}{e^m \sum_k e^{z_k}} = p_j
# $$
#
# Only the differences between logits matter. So we are free to shift them to wherever is safe.
#
# **9a. A safe softmax.** Write `softmax(logits)` in NumPy. It takes a matrix with a row of logits
# for each picture, and returns the chances in the same shape. It must work when one row is near
# 1,000 and another is near −1,000. Arrays have a `.max` that works like `.sum`. With
# `axis=1, keepdims=True`, either gives a column of shape `(n, 1)`, which broadcasts along each row.


# %% Answer 9a
def softmax(logits):
    raise NotImplementedError


# %%
with exercise("9a"), np.errstate(all="ignore"):
    table = fresh.normal(size=(3, 3))
    hint = "Each row should add up to 1. Sum along each row, and keep the result as a column."
    expect_close("softmax", softmax(table.copy()), tg.softmax(table), hint)
    table = fresh.normal(size=(2, 4)) + np.array([[1000], [-1000]])
    hint = "Shift each row by its own amount, so that no power is huge and not all are 0."
    expect_close("softmax of large logits", softmax(table.copy()), tg.softmax(table), hint)

# %% [markdown]
# ## The gradient is p − y
#
# The loss is the cross-entropy, as in lesson 5: minus the log of the chance that went to the right
# class. Call that class $c$.
#
# $$
# L = -\log p_c
# $$
#
# Say that class 1 is right in our example. Then $L = -\log 0.259 = 1.35$. We also write the label
# as a row of chances, $y = (0, 1, 0)$, with a 1 at the right class. Such a row is called
# **one-hot**.
#
# We want the gradient of each logit. That looks like hard work, since every logit is in $S$, and so
# moves every chance. The trick is to **take the log before you take the slope**. The log of a
# fraction is a difference, and the log undoes the $e$:
#
# $$
# \begin{aligned}
# L &= -\log \frac{e^{z_c}}{S} \\
# &= \log S - z_c
# \end{aligned}
# $$
#
# Now nudge one logit, $z_j$, and take the two terms in turn.
#
# **The first term.** The slope of $\log S$ is $1/S$ times the slope of $S$. In our example
# $S = e^{z_0} + e^{z_1} + e^{z_2}$. Only one of its terms holds $z_j$, and the slope of $e^{z_j}$
# is $e^{z_j}$. So
#
# $$
# \frac{\partial \log S}{\partial z_j} = \frac{1}{S} \, e^{z_j} = p_j
# $$
#
# The softmax has come back, as a slope.
#
# **The second term.** If $j$ is the right class, then $z_c$ is the very logit that we nudge, and
# its slope is 1. For any other $j$, it does not move, and its slope is 0. A 1 at the right class
# and a 0 elsewhere is just $y_j$:
#
# $$
# \frac{\partial z_c}{\partial z_j} = y_j
# $$
#
# Take the second from the first, and we are done:
#
# $$
# \boxed{\frac{\partial L}{\partial z_j} = p_j - y_j}
# $$
#
# For our numbers, that is $(0.705, -0.741, 0.035)$. The engine knows no such trick when we write
# the softmax out. It goes the long way, back through a log, a division, a sum and an `exp`.

# %%
z = tg.Parameter([2, 1, -1], name="z")
powers = tg.exp(z).named("powers")
p = (powers / powers.sum().named("S")).named("p")
loss = -tg.log(p[1])
loss.backward()

y = np.array([0, 1, 0])
print("gradient =", z.grad.round(3))
print("   p - y =", (p.data - y).round(3))
tg.draw(loss, "09_graph.svg", direction="down")

# %% [markdown]
# The two agree, and you can find our two terms in the picture. Picking `p[1]` sends the gradient
# back to that place, and 0 to the others, which the label calls `scatter`. Then two paths lead back
# from `p` to `powers`. The one through `S` is summed over the three classes (the label says rows),
# reaches every class, and ends up as $p$. The direct one carries a gradient for the right class
# alone, and ends up as $-y$.
#
# Think what a step against $p - y$ does. It raises the right class's logit, by the chance that it
# missed. It lowers each of the others, by the chance that it took. These add up to 0, because $p$
# and $y$ each add up to 1. A net that is sure and right gets almost no gradient. One that is sure
# and wrong gets nearly the largest possible, so it keeps learning.
#
# From now on we use `nn.cross_entropy(logits, labels)`. It takes a row of logits and a whole-number
# label for each example. It does a safe softmax and the log in one op, and returns the mean over
# the rows. So **give it logits, and not chances**. When you want to see the chances, use
# `tg.softmax`.
#
# **9b. Back to the weights.** The logits are `X @ W`, and the loss is the mean of the cross-entropy
# over the rows. `P` has a row of chances for each picture, and `Y` has a one-hot row for each.
# Return the gradient of `W`, in NumPy. You need one of the rules of
# [lesson 7](07_backprop_by_hand.py).


# %% Answer 9b
def gradient_of_weights(X, P, Y):
    raise NotImplementedError


# %%
def check_weights(n):
    rows = fresh.choice(len(pixels), n)
    X, W = pixels[rows], tg.Parameter(fresh.normal(size=(64, 10)))
    nn.cross_entropy(X @ W, labels[rows]).backward()
    with no_autodiff():
        yours = gradient_of_weights(X, tg.softmax(X @ W.data), np.eye(10)[labels[rows]])
    expect_close("gradient", yours, W.grad, "Go back through the mean, and then through X @ W.")


with exercise("9b"):
    check_weights(20)

# %% [markdown]
# **9c. With the book shut.** Derive it again on paper, with two changes. The logits are divided by
# a positive number $T$, so that $p$ is the softmax of $z / T$. And the target $y$ is any row of
# chances that add up to 1, such as $(0.1, 0.8, 0.1)$. The loss is then $L = -\sum_k y_k \log p_k$.
# Return the gradient of $z$. Both `z` and `y` are arrays for one example, and you may call
# `tg.softmax`.


# %% Answer 9c
def gradient_of_logits(z, y, T):
    raise NotImplementedError


# %%
def check_logits(T, hint):
    z, y = fresh.normal(size=4), fresh.dirichlet(np.ones(4))
    right = tg.grad(lambda z: -(y * tg.log(tg.softmax(z / T))).sum())(z)
    with no_autodiff():
        expect_close(f"gradient for T = {T:.2g}", gradient_of_logits(z, y, T), right, hint)


with exercise("9c"):
    check_logits(1, "Write each log p as a difference. What do the y's before log S add up to?")
    check_logits(
        fresh.uniform(2, 4), "T changes the chances. It is also one more link of the chain."
    )

# %% [markdown]
# ## Minibatches
#
# We are ready to train, but think first about the cost. Until now, each step has looked at every
# row. Here that is 1,297 pictures for one small step, and a real set may have millions.
#
# The loss is a mean over the rows, so its gradient is the mean of the rows' own gradients. And a
# mean can be estimated from a sample, as in an opinion poll. So we can take a step after looking at
# only a few random rows, which are called a **minibatch**, or just a batch. Its gradient is rough,
# but right on average, and far cheaper. This is **stochastic gradient descent**, where "stochastic"
# means random. It is the SGD in our optimiser's name.
#
# To give every row its turn, we shuffle the rows and deal them out in batches. One trip through all
# the rows is an **epoch**. With batches of 32, an epoch here makes 41 steps, and the last batch has
# the 17 rows that are left over.
#
# Two bits of NumPy do the shuffling. `rng.permutation(n)` gives the numbers from 0 to $n - 1$ in a
# random order. And an array of positions, used as an index, picks out those rows.

# %%
order = rng.permutation(6)
letters = np.array(["a", "b", "c", "d", "e", "f"])
print(order, letters[order], letters[order[:4]], letters[order[4:8]])

# %% [markdown]
# A slice may run past the end, as `4:8` does here. It then gives what is left.
#
# **9d. One epoch.** Write `one_epoch`. It should shuffle the rows, and take one step of `optimizer`
# for each batch of `size` rows, with `nn.cross_entropy` as the loss. Every row must be used once,
# so the last batch may be smaller. It need not return anything. `range(0, n, size)` counts up in
# steps of `size`.


# %% Answer 9d
def one_epoch(model, optimizer, X, labels, size):
    raise NotImplementedError


# %%
def check_epoch(n, size):
    X, classes = fresh.normal(size=(n, 3)), fresh.integers(0, 4, n)
    place, batches = {x: i for i, x in enumerate(X[:, 0])}, []

    class Watched(nn.Linear):
        def forward(self, x):
            batches.append([place[each] for each in (tg.Tensor(0) + x).data[:, 0]])
            return super().forward(x)

    yours, ours = Watched(3, 4, init="zeros"), nn.Linear(3, 4, init="zeros")
    one_epoch(yours, tg.optim.SGD(yours.parameters(), lr=0.5), X.copy(), classes.copy(), size)
    used = [row for batch in batches for row in batch]
    expect(all(len(batch) <= size for batch in batches), "Give the model one batch at a time.")
    expect(
        sorted(used) == list(range(n)),
        f"Of {n} rows, the model saw {len(set(used))}, in {len(used)} readings. It should see "
        "each once. Shuffle once for the whole epoch, and keep the last, smaller batch.",
    )
    expect(len(batches) == -(-n // size), f"Each batch but the last should have {size} rows.")
    expect(used != sorted(used), "The rows came in their own order. Shuffle them first.")
    for rows in batches:
        ours.zero_grad()
        nn.cross_entropy(ours(X[rows]), classes[rows]).backward()
        for parameter in ours.parameters():
            parameter.data -= 0.5 * parameter.grad
    hint = "Do the labels keep to their rows? Do you clear, go backward and step for every batch?"
    expect_close("weight matrix after the epoch", yours.weight, ours.weight, hint)


with exercise("9d"):
    check_epoch(50, 8)
    check_epoch(30, 10)

# %% [markdown]
# Now that you have written it, the library can do the dealing. `tg.batches(X, labels, size=32)`
# gives the shuffled batches of one epoch.
#
# We train one layer of ten neurons, twice. One run uses batches of 32, and the other puts all the
# rows in one batch. Both have 20 epochs, so they read just as many pictures. The weights can start
# at 0 here, since each neuron has its own target and cannot be another's twin.
#
# After each epoch we measure the loss on the whole training set. That needs no gradient, so we do
# it inside `with tg.no_grad():`, where the engine saves the work of recording a graph.


# %%
def train_layer(size):
    layer = nn.Linear(64, 10, init="zeros")
    optimizer = tg.optim.SGD(layer.parameters(), lr=0.5)
    losses = []
    for _ in range(20):
        for X, answers in tg.batches(X_train, labels_train, size=size):
            loss = nn.cross_entropy(layer(X), answers)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with tg.no_grad():
            losses.append(nn.cross_entropy(layer(X_train), labels_train).item())
    return layer, losses


layer, in_batches = train_layer(32)
_, all_at_once = train_layer(len(X_train))
print(f"Batches, after 1 epoch: {in_batches[0]:.2f}")
print(f"All at once, after 20: {all_at_once[-1]:.2f}")
curves = {"batches of 32": in_batches, "all rows at once": all_at_once}
picture = tg.plot_loss(curves)
picture.set_xlabel("epoch")
picture.figure.savefig("09_loss.svg")

# %% [markdown]
# Both began with a chance of 0.1 for each class, and so with a loss of $-\log 0.1 = 2.30$. With
# batches, one epoch gets further than all twenty do without. Many rough steps beat a few exact
# ones.
#
# ## The test
#
# Now we unlock the test set. The layer's answer is the class with the highest chance, and
# `argmax(axis=1)` finds its position in each row.

# %%
with tg.no_grad():
    chances = tg.softmax(layer(X_test)).data
    known = layer(X_train).data.argmax(axis=1) == labels_train
right = chances.argmax(axis=1) == labels_test
print(f"It reads {right.mean():.1%} of the test pictures,")
print(f"and {known.mean():.1%} of the training pictures.")

sureness = chances.max(axis=1)
print(f"On average it is {sureness[right].mean():.0%} sure when it is right,")
print(f"and {sureness[~right].mean():.0%} sure when it is wrong.")

# %% [markdown]
# It reads over 90% of the pictures that it has never seen. It does better on its training set, so
# that figure would have flattered it. The chances are useful too: the layer is less sure when it is
# wrong. (In the cell, the mask `right` picks out the rows that were right, and `~right` the
# others.)
#
# What has it learned? Each class has a column of 64 weights, one for each pixel, so we can draw
# that column as a picture.

# %%
templates = layer.weight.data.T.reshape(10, 8, 8)
tg.plot_images(templates, range(10)).figure.savefig("09_weights.svg")

# %% [markdown]
# Ink on a blue pixel counts for the class, and ink on an orange one counts against it. The 0 has an
# orange centre, where a real 0 has its hole. This is $p - y$ at work. Each step adds a little of a
# picture to the weights of its own class, and takes a little from the classes that claimed it.
#
# ## Exercises
#
# **9e. Predict.** We sort the training set by label, with all the 0s first and all the 9s last.
# Then we train the same layer for one epoch, in batches of 32, with no shuffling. Compared with one
# shuffled epoch, is its test accuracy `"higher"`, `"lower"`, or about the `"same"`, within 5
# points?

# %% Answer 9e
guess = ...  # "higher", "lower" or "same"


# %%
def answers_after_one_epoch(order):
    layer = nn.Linear(64, 10, init="zeros")
    optimizer = tg.optim.SGD(layer.parameters(), lr=0.5)
    for X, answers in tg.batches(X_train[order], labels_train[order], size=32, shuffle=False):
        optimizer.zero_grad()
        nn.cross_entropy(layer(X), answers).backward()
        optimizer.step()
    return layer(X_test).data.argmax(axis=1)


with exercise("9e", guess):
    expect(guess in ("higher", "lower", "same"), 'Say "higher", "lower" or "same".')
    in_order = answers_after_one_epoch(labels_train.argsort(kind="stable"))
    shuffled = answers_after_one_epoch(fresh.permutation(len(X_train)))
    scores = [np.mean(each == labels_test) for each in (in_order, shuffled)]
    gain = scores[0] - scores[1]
    outcome = "same" if abs(gain) < 0.05 else "higher" if gain > 0 else "lower"
    expect(guess == outcome, "Think about the last few batches. What does p - y ask for in each?")
    print(f"Sorted: {scores[0]:.0%}. Shuffled: {scores[1]:.0%}.")
    print(f"The sorted run calls {np.mean(in_order == 9):.0%} of all pictures a 9.")
    print("A batch stands for the whole set only if it is a random sample.")

# %% [markdown]
# **9f. Find the bug.** A net that is trained on this loss does learn. But its loss never falls
# below 1.46, even when it is sure and right about every picture. Mend the function, so that it
# returns the mean cross-entropy. Can you see where the 1.46 comes from?


# %% Answer 9f
def loss_of(model, X, labels):
    chances = tg.softmax(model(X))
    return nn.cross_entropy(chances, labels)


# %%
with exercise("9f"):
    picked = fresh.choice(len(X_train), 30)
    given = loss_of(layer, X_train[picked], labels_train[picked])
    to_label = tg.softmax(layer(X_train[picked]).data)[np.arange(30), labels_train[picked]]
    hint = "How many times does a softmax get applied on the way to the loss?"
    expect_close("loss", given, -np.log(to_label).mean(), hint)
    expect(isinstance(given, tg.Tensor), "Return the loss as a tensor, so that it has a backward.")
    print("With two softmaxes, the best logits that the second can get are one 1 and nine 0s.")
    print(f"They give a loss of log(e + 9) - 1 = {np.log(np.e + 9) - 1:.2f}")

# %% [markdown]
# **9g. Chalk and ink.** Now half of the pictures, at random, are negatives: light on dark, with
# `1 - pixel` for each pixel. Write `train(X, labels)`, which gets 1,297 such rows of 64 pixels, and
# their labels. Build a net, train it in minibatches, and return it. It must give ten logits for
# each row, and read 80% of the test set, which is mixed in the same way. A few dozen epochs are
# enough. Will one layer do?


# %% Answer 9g
def train(X, labels):
    raise NotImplementedError


# %%
with exercise("9g"):
    mixed = np.where(fresh.random((len(pixels), 1)) < 0.5, 1 - pixels, pixels)
    trained = train(mixed[:-500], labels[:-500].copy())
    expect(callable(trained), "Return the net itself.")
    said = (tg.Tensor(0) + trained(mixed[-500:])).data
    expect(said.shape == (500, 10), "The net should give ten logits for each row.")
    score = np.mean(said.argmax(axis=1) == labels[-500:])
    expect(
        score >= 0.8,
        f"It reads {score:.1%}. Whether a dark pixel is ink now depends on other pixels, as in "
        "XOR. If you have a hidden layer, try more neurons, more epochs, or a rate near 0.1.",
    )
    print(f"Your net reads {score:.1%} of the mixed test pictures.")
    print("One layer will not do: a weight that suits a picture is the wrong way")
    print("round for its negative. Hidden neurons can each take one of the kinds.")

# %% [markdown]
# ## What to remember
#
# - Softmax turns logits into chances: $p_j = e^{z_j} / S$. Only their differences matter, so take
#   the largest from each before `exp`.
# - The cross-entropy is $L = \log S - z_c$. The first term has the slope $p_j$, and the second
#   $y_j$. So the gradient of the logits is $p - y$, or $(P - Y)/n$ for a mean over $n$ rows.
# - `nn.cross_entropy` does the softmax itself. Give it logits.
# - A minibatch gives a rough gradient cheaply. An epoch is one trip through the shuffled rows.
# - Judge a net on a test set that it has never trained on.
