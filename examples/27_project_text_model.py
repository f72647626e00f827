# %% [markdown]
# # 27. Project: a text model
#
# How well can you guess the next character of a book?
#
# The GPT of [lesson 16](16_gpt.py) beat a table of pairs, but that is a low bar. In this project
# you will find out how far counting can really go, build a net of your own design, and then make
# something that beats both. There are seven stages, and each marks itself. Do them in order, since
# your later answers will use your earlier ones.
#
# ## The text
#
# We use *Alice* again. To use a text of your own, paste it between triple quotes in place of
# `data.alice()`. About 50,000 to 100,000 characters will suit. The targets are set against counting
# on the same text, so they move with it, but we have tried them only on *Alice*.
#
# You will compare many models, so the text is cut in three, as in [lesson 11](11_overfitting.py).
# Train on `training`, and make your choices on `validation`. The last tenth is the test, and only
# the last check looks at it. We cut the text into stretches, and do not shuffle it, because
# neighbouring examples share most of their characters.

# %%
from collections import Counter

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)

text = data.alice().lower()
alphabet = sorted(set(text))
codes = np.array([alphabet.index(character) for character in text])

tenth = len(codes) // 10
training, validation = codes[: 8 * tenth], codes[8 * tenth : 9 * tenth]
print(len(training), "characters to train on, of", len(alphabet), "kinds")

# %% [markdown]
# Look at your data before you model it. In this picture each row is a character, and shows the
# share of each character that follows it. Both run in the order of `alphabet`. We also print the
# three darkest squares. `np.argsort` gives the positions that would put an array in rising order,
# and `divmod` turns each into a row and a column.

# %%
pairs = np.zeros((len(alphabet), len(alphabet)))
for at in range(len(training) - 1):
    pairs[training[at], training[at + 1]] += 1
totals = np.maximum(pairs.sum(axis=1, keepdims=True), 1)  # never 0
shares = pairs / totals

for at in np.argsort(-shares.reshape(-1))[:3]:
    row, column = divmod(at, len(alphabet))
    print(f"'{alphabet[row]}' is followed by '{alphabet[column]}': {shares[row, column]:.0%}")
tg.plot_images(shares).figure.savefig("27_pairs.svg")

# %% [markdown]
# In *Alice*, the first column is the space, and its dark squares are in the rows of punctuation.
# The darkest square further down is "u" after "q". But most rows are spread thin, so one character
# is not much to go on.
#
# ## One shape for every model
#
# To compare a table with a net, we make them look alike from outside. In this project, a **model**
# is a function:
#
# - It takes an array of contexts, of shape `(rows, 6)`. Each row is the codes of six characters,
#   with the latest last. It need not use all six.
# - It returns a NumPy array of chances, of shape `(rows, len(alphabet))`. Each row adds up to 1.
#
# Here is the worst sensible model, and a function that makes any model write. A function is a value
# like any other, so `write` can take one, and yours will be able to return one.
#
# Before it draws, `write` divides the log of each chance by a **temperature**, and takes the
# softmax again. At 1 that changes nothing. At 0.5 it squares each chance and rescales them, so
# $(0.75, 0.25)$ becomes $(0.9, 0.1)$, and the writing takes fewer risks.

# %%
CONTEXT = 6


def blind_guess(contexts):
    return np.full((len(contexts), len(alphabet)), 1 / len(alphabet))


def write(model, length=200, temperature=0.5):
    dice, written = np.random.default_rng(SEED), list(validation[:CONTEXT])
    for _ in range(length):
        chances = model(np.array([written[-CONTEXT:]]))[0]
        chances = tg.softmax(np.log(chances) / temperature)
        written.append(dice.choice(len(alphabet), p=chances))
    return "".join(alphabet[code] for code in written[CONTEXT:])


print(write(blind_guess, 60))

# %% [markdown]
# ## Examples, and a score
#
# **27a. Cut the text into examples.** Return a pair of arrays `(X, y)`. `X` has a row for every run
# of `size` codes that has another code after it, in order, and `y` has that next code. For the
# codes `[5, 6, 7, 8]` and a size of 2, `X` is `[[5, 6], [6, 7]]` and `y` is `[7, 8]`.


# %% Answer 27a
def examples(codes, size):
    raise NotImplementedError


# %%
def our_examples(codes, size=CONTEXT):
    runs = np.lib.stride_tricks.sliding_window_view(codes, size + 1)
    return runs[:, :-1].copy(), runs[:, -1].copy()


with exercise("27a"):
    for some_size in (2, 6):
        some_codes = fresh.integers(0, 30, 15)
        yours, ours = examples(some_codes, some_size), our_examples(some_codes, some_size)
        expect(isinstance(yours, tuple | list) and len(yours) == 2, "Return the pair (X, y).")
        hint = "A run starts at every place, as long as there is a code left to follow it."
        expect_close("X", yours[0], ours[0], hint)
        expect_close("y", yours[1], ours[1], "Each target is the code just after its run.")

# %% [markdown]
# **27b. Score a model.** Return the model's loss on the examples `X` and `y`, as one number. With
# $p_i$ for the chance that it gives to the true character in row $i$, that is
#
# $$
# L = -\frac1n \sum_i \ln p_i
# $$
#
# A model gives chances, and not logits. To pick one from each row, use a loop, or index by two
# arrays as in [lesson 16](16_gpt.py): `np.arange(n)` is the row numbers. To test your function,
# note that `blind_guess` should score $\ln 39 = 3.66$ on *Alice*.


# %% Answer 27b
def loss_of(model, X, y):
    raise NotImplementedError


# %%
with exercise("27b"):
    some_table = tg.softmax(fresh.normal(size=(len(alphabet), len(alphabet))))
    some_X, some_y = our_examples(fresh.integers(0, len(alphabet), 30))
    yours = loss_of(lambda contexts: some_table[contexts[:, -1]], some_X, some_y)
    ours = nn.cross_entropy(np.log(some_table[some_X[:, -1]]), some_y)
    hint = "Take one chance from each row, then logs, then the mean. `[:, y]` takes whole columns."
    expect_close("loss", yours, ours, hint)

# %% [markdown]
# ## How far does counting go?
#
# A **counter** of order $k$ looks at the last $k$ characters. Say that in the training text those
# were followed $N$ times by some character, and $N_c$ times by the character $c$. With $A$
# characters in the alphabet, it gives $c$ the chance
#
# $$
# p_c = \frac{N_c + 0.1}{N + 0.1\,A}
# $$
#
# The 0.1 is called **smoothing**. Suppose that the alphabet is just a, b and c, and that a context
# was followed twice by "a" and by nothing else. The chances are then $2.1/2.3 = 0.91$ for "a", and
# $0.1/2.3 = 0.04$ for each of the others. Without smoothing, a single surprise would make the loss
# infinite.
#
# **27c. Build a counter.** Count through `codes`, and return a model of order `k`, where `k` is
# from 1 to 6. A table of all possible contexts would be far too large, so keep a dict of those that
# you meet. An array cannot be a dict's key, but `tuple(row)` can. Define the model with a `def`
# inside `counter`, where it can see your dict, and return it without calling it.


# %% Answer 27c
def counter(codes, k):
    raise NotImplementedError


# %%
def counted_chances(codes, k, X, y):
    """The chance that a counter gives to each y."""
    runs = list(zip(*(codes[i:].tolist() for i in range(k + 1)), strict=False))
    whole, start = Counter(runs), Counter(run[:-1] for run in runs)
    asked = map(tuple, np.column_stack([X[:, -k:], y]).tolist())
    return np.array([(whole[r] + 0.1) / (start[r[:-1]] + 0.1 * len(alphabet)) for r in asked])


def chances_from(model, X):
    expect(callable(model), "Return a model: a function that takes contexts and gives chances.")
    chances, shape = model(X), (len(X), len(alphabet))
    expect(isinstance(chances, np.ndarray), "A model returns a NumPy array. Is `.data` missing?")
    expect(chances.shape == shape, f"The chances have the shape {chances.shape}, and not {shape}.")
    proper = (chances > 0).all() and np.allclose(chances.sum(axis=1), 1, atol=1e-4)
    expect(proper, "Each chance must be above 0, and each row must add up to 1. Are they logits?")
    return chances


with exercise("27c"):
    some_codes = fresh.integers(0, 4, 200)
    for order in (1, 3, 6):
        for some_X, hint in [
            (our_examples(some_codes)[0], "Count every run of k codes. Look up the LAST k."),
            (fresh.integers(4, 8, (5, CONTEXT)), "A context that was never met has N = 0."),
        ]:
            yours = chances_from(counter(some_codes, order), some_X)
            for code in range(5):
                ours = counted_chances(some_codes, order, some_X, np.full(len(some_X), code))
                expect_close(f"table for k = {order}", yours[:, code], ours, hint)
    print("Order 3 writes:", write(counter(training, 3)))

# %% [markdown]
# **27d. Predict.** As the order goes from 1 up to 6, a counter has more and more to go on. What
# does its loss on the *validation* text do?

# %% Answer 27d
guess = ...  # "falls", "rises", "falls then rises" or "rises then falls"


# %%
def counted_losses(scored):
    X, y = our_examples(scored)
    return [-np.log(counted_chances(training, k, X, y)).mean() for k in range(1, CONTEXT + 1)]


with exercise("27d", guess):
    expect(guess is not ..., "")
    held_out = counted_losses(validation)
    outcome = {0: "rises", CONTEXT - 1: "falls"}.get(int(np.argmin(held_out)), "falls then rises")
    expect(guess == outcome, "What does a counter say about a context that it has never met?")
    for order, own in enumerate(counted_losses(training[:tenth]), start=1):
        print(f"Order {order}: training loss {own:.2f}, validation loss {held_out[order - 1]:.2f}")
    print("Long contexts are rare or new, so their chances are mostly smoothing.")
    print("That keeps even the training loss from falling for ever.")

# %% [markdown]
# ## A net
#
# The design is yours. The quickest to train is a net that looks up an embedding for each of the
# last few characters, lays them end to end with `nn.Flatten()`, and passes that to an MLP. You
# could also use an LSTM from [lesson 14](14_recurrence.py), or attention from
# [lesson 15](15_attention.py), though each step will cost more.
#
# Work as you would on any new problem. Start small, and see that the loss begins near that of a
# blind guess and then falls. Change one thing at a time, and write down the validation loss for
# each try. If the training loss is high too, the net needs more steps or more width. If only the
# validation loss is high, it is overfitting.
#
# **27e. Train a net.** Train a net on `codes`, and return it wrapped as a model, which gives
# chances in a NumPy array. Its validation loss must be at least 0.25 below that of the counter of
# order 1. On *Alice* that means about 2.13. Two epochs, in batches of 128, can do it.


# %% Answer 27e
def net_model(codes):
    raise NotImplementedError


# %%
with exercise("27e"):
    your_model = net_model(training.copy())
    on_noise = chances_from(your_model, fresh.integers(0, len(alphabet), (100, CONTEXT)))
    is_blind = np.ptp(on_noise, axis=1) == 0
    expect(not is_blind.any(), "On a new context it guesses blindly, like a counter. Train a net.")
    some_X, some_y = our_examples(validation)
    score = nn.cross_entropy(np.log(chances_from(your_model, some_X)), some_y).item()
    target = -np.log(counted_chances(training, 1, some_X, some_y)).mean() - 0.25
    hint = "Does it see more than the last character? Try more steps, or Adam at about 0.01."
    expect(score <= target, f"Its loss is {score:.2f}, and the target is {target:.2f}. {hint}")
    print(f"The net has a validation loss of {score:.2f}. It writes:", write(your_model))

# %% [markdown]
# ## Two models are better than one
#
# Compare your net with the table that 27d printed. Do not be surprised if the best counter is
# ahead: on so little text, counting is hard to beat. But the two go wrong in different places. A
# counter is sharp on contexts that it knows, and lost on the rest. A net is never quite so sharp,
# and never quite so lost.
#
# So **blend** them. If they give the true character the chances $a$ and $b$, the blend gives it
#
# $$
# p = m\,a + (1 - m)\,b
# $$
#
# where the mix $m$ is between 0 and 1. Take two characters, and $m = 0.5$:
#
# | | First | Second | Loss |
# |---|---|---|---|
# | $a$ | 0.9 | 0.01 | 2.36 |
# | $b$ | 0.2 | 0.3 | 1.41 |
# | Blend | 0.55 | 0.155 | 1.23 |
#
# The blend beats both. The log punishes a chance near 0 very hard, and an even blend can never give
# less than half of the better chance.
#
# What is the best mix? It is a weight like any other, so it has a gradient. Here is the graph for
# the first character, with the working left for you.

# %%
m, a, b = tg.Value(0.5, name="m"), tg.Tensor(0.9, name="a"), tg.Tensor(0.2, name="b")
p = (m * a + (1 - m) * b).named("p")
tg.draw(-tg.log(p), "27_blend.svg", show="blank")

# %% [markdown]
# **27f. The gradient of the mix.** `a` and `b` are arrays of the chances that two models gave to
# the true characters, and `m` is a number. Return $\frac{\partial L}{\partial m}$, where $L$ is the
# mean of $-\ln p$. Work it out by hand, without the engine's gradients.


# %% Answer 27f
def mix_gradient(m, a, b):
    raise NotImplementedError


# %%
with exercise("27f"):
    for n_rows, hint in [
        (1, "Go back through the log, and then along both paths from p to m."),
        (8, "One row is right. The loss is the mean over the rows."),
    ]:
        some = fresh.uniform(0.2, 0.8), fresh.uniform(0.5, 1, n_rows), fresh.uniform(0, 0.3, n_rows)
        ours = tg.grad(lambda m, a, b: -tg.log(m * a + (1 - m) * b).mean())(*some)
        with no_autodiff():
            yours = mix_gradient(*some)
        expect_close("gradient", yours, ours, hint, rtol=5e-3)

# %% [markdown]
# ## The target
#
# **27g. Beat every counter.** Return the best model that you can make from `codes`. On the test
# text, its loss must be at least 0.03 below that of the best single counter.
#
# Any method is allowed. You might blend your net with a counter, or blend counters of several
# orders, or trust a counter more when its $N$ is large. You can find a mix by descent, with your
# gradient, or by trying a few. Either way, choose it on `validation`, and never on the training
# text. There a counter has seen all the answers, and looks better than it is.
#
# Settle on your design before you run the check. Each time that you change it because of the test
# score, that score becomes a little less honest.


# %% Answer 27g
def best_model(codes):
    raise NotImplementedError


# %%
with exercise("27g"):
    your_model = best_model(training.copy())
    some_X, some_y = our_examples(codes[9 * tenth :])
    score = nn.cross_entropy(np.log(chances_from(your_model, some_X)), some_y).item()
    to_beat = min(counted_losses(codes[9 * tenth :]))
    said = f"Your test loss is {score:.3f}, and the best counter's is {to_beat:.3f}."
    expect(score <= to_beat - 0.03, f"{said} Blend models that go wrong in different places.")
    print(said, "Your model writes:", write(your_model, 300))

# %% [markdown]
# Now let your models write at a temperature of 1, as in
# `print(write(counter(training, 5), temperature=1))`. Watch a counter when it strays into a context
# that it has never met: it writes noise until it stumbles on a known one. A net finds its way back
# at once. The loss does not show how one slip leads to the next, because it always gives a model
# real text to go on. So read what a model writes, as well as scoring it.
#
# ## What to remember
#
# - Build the score and a plain baseline first. Without them you cannot know whether a net is any
#   good.
# - Counting is strong on short contexts, and fails on long ones for want of examples.
# - Models that go wrong in different places can make a blend that is better than either.
# - Choose on validation text, and keep the test for the end.
