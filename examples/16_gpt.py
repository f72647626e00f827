# %% [markdown]
# # 16. A small GPT
#
# How can a net that only sorts things into classes write a story?
#
# Let the classes be the characters, and let the question be: which comes next? A net that gives a
# chance to each is a **language model**. To make it write, draw a character by its chance, add it
# to the text, and ask again. Any text is its own answer key, so nobody has to label anything.
#
# The large chat programs start life in this way, and their design is called a **GPT**, for
# "generative pre-trained transformer". You already know every part of one. Ours will learn from six
# chapters of *Alice's Adventures in Wonderland* (Lewis Carroll, 1865). First we give each character
# a number, and hold out the last tenth.

# %%
import copy

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)

text = data.alice().lower()
alphabet = sorted(set(text))


def encode(characters):
    return np.array([alphabet.index(character) for character in characters])


def decode(numbers):
    return "".join(alphabet[number] for number in numbers)


cut = len(text) * 9 // 10
seen, unseen = encode(text[:cut]), encode(text[cut:])
print(len(text), "characters, of", len(alphabet), "kinds")
print("alice is", encode("alice"))

# %% [markdown]
# ## Counting
#
# The loss is the cross-entropy of [lesson 9](09_softmax.py): the mean of $-\ln p$, where $p$ is the
# chance that we gave to the character that really came. A blind guess among 39 has the loss
# $\ln 39 = 3.66$. In general, a loss of $L$ is as bad as a blind guess among $e^L$ characters.
#
# Do we need a net at all? We could count which character follows which, and turn each row of counts
# into chances. Every count starts at 0.1, so that no pair has a chance of 0 and an infinite loss.
# Indexing by two arrays pairs them off: `table[[0, 1], [5, 7]]` holds `table[0, 5]` and
# `table[1, 7]`. `rng.choice(n, p=chances)` draws a whole number below `n`, by the chances given.

# %%
counts = np.full((len(alphabet), len(alphabet)), 0.1)
for at in range(len(seen) - 1):
    counts[seen[at], seen[at + 1]] += 1
table = counts / counts.sum(axis=1, keepdims=True)

chances_given = table[unseen[:-1], unseen[1:]]  # one for each pair
print(f"Counting pairs has a held-out loss of {-np.log(chances_given).mean():.2f}")

written = list(encode("a"))
for _ in range(150):
    written.append(rng.choice(len(alphabet), p=table[written[-1]]))
print(decode(written))

# %% [markdown]
# That is like a guess among 10 characters, and you can nearly pronounce it. But it forgets all
# except the last letter. The characters that a model may look back at are its **context**. Why not
# count what follows longer contexts? Let us see how many of the held-out ones we have ever met.

# %%
for size in (1, 3, 8, 16):
    known = {text[at : at + size] for at in range(cut - size)}
    met = [text[at : at + size] in known for at in range(cut, len(text) - size)]
    print(f"Contexts of {size}: {np.mean(met):.0%} were met before")

# %% [markdown]
# Counting does well with a few characters, and then runs out. Nearly every long context is new, and
# a table has nothing to say about a new one. It cannot see that "said the duck" is like "said the
# mouse".
#
# A net can see that. But can it learn what a table gets by counting? Suppose that some context
# turns up four times, followed by "h" three times and by "e" once. The net gives the same chances
# $p$ each time. Each case sends $p - y$ back to the logits $z$, so the mean gradient is
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial z} &= p - \frac{3 \times (1, 0) + (0, 1)}{4} \\
# &= p - (0.75,\ 0.25)
# \end{aligned}
# $$
#
# This is 0 just when the chances are the shares that we would have counted. Check it at
# $p = (0.5, 0.5)$, and at $p = (0.75, 0.25)$. `tg.stack` makes a row of each copy of $z$.

# %%
for p in ([0.5, 0.5], [0.75, 0.25]):
    z = tg.Parameter(np.log(p))
    nn.cross_entropy(tg.stack([z, z, z, z]), [0, 0, 0, 1]).backward()
    print(f"At p = {p} the gradient is {z.grad.round(2) + 0}")  # + 0 tidies a -0

# %% [markdown]
# So descent does the counting for us. And since all contexts share the net's weights, what it
# learns from one carries over to others like it.
#
# ## Sixteen questions at once
#
# We train on pieces of the text, cut from random places. The target is the same piece, moved on by
# one character. So every place in the piece is a question of its own: given the characters up to
# here, which is next? Below, `places` is a table of positions, with a row for each piece.
# `codes[places]` is a table of the codes at those positions.

# %%
CONTEXT, WIDTH = 16, 32


def pieces_of(codes, starts):
    places = starts[:, None] + np.arange(CONTEXT)  # (rows, CONTEXT)
    return codes[places], codes[places + 1]


X, y = pieces_of(seen, np.array([31]))
print("Piece: ", decode(X[0]))
print("Target:", decode(y[0]))
X_held, y_held = pieces_of(unseen, np.arange(0, len(unseen) - CONTEXT, CONTEXT))

# %% [markdown]
# The answer to each question is in plain sight, one place to the right. The causal mask of
# [lesson 15](15_attention.py) hides it. That is what lets one forward pass answer all sixteen
# honestly, with no loop over time.
#
# ## The net
#
# Each place holds a vector $x$ of 32 numbers. It starts as the character's embedding plus the
# place's. It then goes through some **blocks**, each of two steps:
#
# $$
# \begin{aligned}
# x &\leftarrow x + \operatorname{attention}(\operatorname{norm}(x)) \\
# x &\leftarrow x + \operatorname{MLP}(\operatorname{norm}(x))
# \end{aligned}
# $$
#
# Attention fetches from earlier places. It is the only step at which places meet. But all that it
# does with its values is to blend them, so a small net then works on each place by itself, to make
# something of what was fetched.
#
# The rest comes from [lesson 20](20_residual_nets.py). Each step *adds* to $x$, which gives the
# gradient a clear way back. `LayerNorm` standardises each place's vector before a step reads it. A
# stack of such blocks is called a **transformer**.
#
# At first, what a step adds is noise. So we shrink the first weights of its last layer, and each
# block starts out by changing $x$ very little. The net learns a little faster for it.


# %%
class Block(nn.Module):
    def __init__(self):
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = nn.SelfAttention(WIDTH, heads=2, causal=True)
        self.mlp = nn.MLP([WIDTH, 2 * WIDTH, WIDTH], activation="relu")
        self.attention.output.weight.data *= 0.1
        self.mlp.layers[-1].weight.data *= 0.1

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))


# %% [markdown]
# The embeddings start with a spread of 1. After two blocks and one more norm, a linear layer turns
# each place's vector into a logit for each character. The picture is the plan of the whole net.


# %%
def spread_of_1(shape):
    return rng.normal(size=shape)


class GPT(nn.Module):
    def __init__(self):
        self.character = nn.Embedding(len(alphabet), WIDTH, init=spread_of_1)
        self.place = nn.Embedding(CONTEXT, WIDTH, init=spread_of_1)
        self.blocks = nn.Sequential(Block(), Block())
        self.output = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(alphabet)))

    def embed(self, pieces):  # from (rows, places) to (rows, places, WIDTH)
        return self.character(pieces) + self.place(np.arange(pieces.shape[1]))

    def forward(self, pieces):  # gives (rows, places, 39)
        return self.output(self.blocks(self.embed(pieces)))


model = GPT()
print(sum(p.data.size for p in model.parameters()), "weights")
tg.draw(model, "16_gpt.svg", example=X)

# %% [markdown]
# Follow the arrows that skip round each step: they are the gradient's way back.
#
# Before we trust any loss from this net, let us make sure that it cannot cheat. A gradient says
# what depends on what. So take the loss at one place, and see which places of the input its
# gradient reaches. Do that for each of the sixteen losses.

# %%
reach = []
for place in range(CONTEXT):
    x = model.embed(X)
    logits = model.output(model.blocks(x))
    nn.cross_entropy(logits[:, place], y[:, place]).backward()
    sizes = np.linalg.norm(x.grad[0], axis=-1)  # a length for each place
    reach.append(sizes > 0)

print("Gradients that reach a later place:", np.triu(reach, 1).sum())
tg.plot_images(np.array(reach, dtype=float)).figure.savefig("16_reach.svg")

# %% [markdown]
# Each row is one loss, and each column is one place of the input. Blue means that some gradient got
# there. Above the diagonal, which is the part that `np.triu` keeps, it is exactly 0. No answer
# depends on a later character.
#
# ## Training
#
# `write` makes text. It gives the net the last 16 characters, and uses only the logits at the last
# place. `practise` is the usual loop, with Adam and batches of 16 pieces, and then shows a sample.


# %%
def write(start, chances_from=tg.softmax):
    dice, written = np.random.default_rng(SEED), list(encode(start))
    for _ in range(120):
        with tg.no_grad():
            logits = model(np.array([written[-CONTEXT:]])).data[0, -1]
        written.append(dice.choice(len(alphabet), p=chances_from(logits)))
    return decode(written)


def held_out_loss(net):
    with tg.no_grad():
        return nn.cross_entropy(net(X_held), y_held).item()


print(write("alice "))

# %%
optimizer, losses = tg.optim.Adam(model.parameters()), []


def practise(rate):
    optimizer.lr = rate
    for _ in range(160):
        X, y = pieces_of(seen, rng.integers(0, len(seen) - CONTEXT, 16))
        loss = nn.cross_entropy(model(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if len(losses) % 40 == 0:
            print(f"Step {len(losses)}: loss {np.mean(losses[-40:]):.2f}")
    print(write("alice "))


practise(rate=0.02)

# %% [markdown]
# Untrained, it wrote noise. Now it knows the common letters, and about how long a word is. We carry
# on for two more rounds, and lower the rate each time, so that the noise of the small batches
# jostles the weights less.

# %%
practise(rate=0.01)

# %%
practise(rate=0.003)
print(f"The GPT has a held-out loss of {held_out_loss(model):.2f}")
tg.plot_loss(losses).figure.savefig("16_loss.svg")

# %% [markdown]
# It beats the table of pairs, so it must be using more than the last character. We can see that
# directly. The question at the first place of a piece has a context of one character, the next has
# two, and so on. `reduction="none"` gives the loss of each question, in place of their mean.

# %%
with tg.no_grad():
    each = nn.cross_entropy(model(X_held), y_held, reduction="none").data
print(f"With 1 character to go on: {each[:, 0].mean():.2f}")
print(f"With 4 or more: {each[:, 3:].mean():.2f}")

# %% [markdown]
# With one character it knows no more than the table, and its loss is near the table's, or a little
# worse. With more, it does better.
#
# Still, expect short words and a lot of nonsense. After so little training, a table that counts
# contexts of three would beat it. The difference is that a GPT goes on improving as it gets more
# text, more weights and more steps. Ours has about 20,000 weights, and has read its book about
# twice. The large ones have billions, and they read pieces of words in place of characters. But
# they have blocks much like these, this loss, and the same backward pass.
#
# ## Exercises
#
# **16a. Take fewer risks.** Each unlikely character is seldom drawn, but there are many of them,
# and one is enough to spoil a word. Return an array of chances in which only the `k` largest logits
# count, and all the other characters get 0. `logits` is an array with one axis. `np.sort` puts an
# array in rising order. When you pass, the check writes with `k = 3`.


# %% Answer 16a
def top_chances(logits, k):
    raise NotImplementedError


# %%
with exercise("16a"):
    for how_many in (2, 1, 5):
        some_logits = fresh.normal(size=8)
        beaten_by = (some_logits > some_logits[:, None]).sum(axis=1)
        ours = np.exp(some_logits) * (beaten_by < how_many)
        hint = "Keep just k, in their own places. The chances that are left must add up to 1."
        expect_close("list of chances", top_chances(some_logits, how_many), ours / ours.sum(), hint)
    print(write("alice ", lambda logits: top_chances(logits, 3)))

# %% [markdown]
# **16b. Measure surprise.** `phrase` is a string of up to 16 characters. Return, as one number,
# `model`'s mean loss in predicting each of its characters, from the second on, from those before
# it. The model takes a batch, and `codes[None]` makes a batch of one row.


# %% Answer 16b
def surprise(phrase):
    raise NotImplementedError


# %%
with exercise("16b"):
    start_at = fresh.integers(len(text) - 12)
    for some_phrase in (text[start_at : start_at + 12], "said the rabbit", "dias eht tibbar"):
        some_codes = encode(some_phrase)
        ours = [
            tg.log_softmax(model(some_codes[None, :i]).data[0, -1])[some_codes[i]]
            for i in range(1, len(some_codes))
        ]
        hint = "The logits at one place are about the character at the next."
        expect_close("surprise", surprise(some_phrase), -np.mean(ours), hint)
        print(f"{some_phrase!r}: {-np.mean(ours):.2f}")

# %% [markdown]
# **16c. Predict.** Someone forgets `causal=True`. They train their net on a text of pure noise, in
# which each character is one of four, drawn at random. Then they score it on held-out pieces, just
# as we did. How does its loss compare with that of a blind guess, $\ln 4 = 1.39$?

# %% Answer 16c
guess = ...  # "far lower", "about the same" or "far higher"


# %%
def loss_on_noise():
    """Train one layer of attention, with no mask, and score it on new noise."""
    shapes = [(4, 8), (8, 8), (8, 8), (8, 4)]
    weights = [tg.Parameter(fresh.normal(0, 0.5, shape)) for shape in shapes]
    symbols, queries, keys, output = weights
    adam = tg.optim.Adam(weights, lr=0.05)
    for _ in range(120):
        noise = fresh.integers(0, 4, (32, 9))
        mixed = nn.attention(queries, keys, symbols[noise[:, :-1]])
        loss = nn.cross_entropy(mixed @ output, noise[:, 1:])
        adam.zero_grad()
        loss.backward()
        adam.step()
    return loss.item()


with exercise("16c", guess):
    result = loss_on_noise() if guess is not ... else 0
    outcome = "far lower" if result < 1 else "far higher" if result > 2 else "about the same"
    expect(guess == outcome, "The next character is random. But where else can it be found?")
    print(f"Its loss is {result:.2f}. It reads each answer from the next place, but for the last.")
    print("Held-out rows do not catch this, and yet it has learned nothing that helps it to write.")

# %% [markdown]
# **16d. Find the bug.** Here is the backward pass of an embedding, by hand. The forward pass was
# `table[codes]`, where `codes` is a list of `n` numbers and the table has `count` rows. `G`, of
# shape `(n, width)`, is the gradient that arrives. The function should return the table's gradient.
# It is right for the codes of "alice", but wrong for those of "rabbit". Mend it.


# %% Answer 16d
def embedding_gradient(codes, G, count):
    d_table = np.zeros((count, G.shape[1]))
    for place, code in enumerate(codes):
        d_table[code] = G[place]
    return d_table


# %%
with exercise("16d"):
    some_codes, some_G = fresh.integers(0, 4, 9), fresh.normal(size=(9, 3))
    ours = tg.grad(lambda table: (table[some_codes] * some_G).sum())(np.zeros((5, 3)))
    with no_autodiff():
        yours = embedding_gradient(some_codes.tolist(), some_G, 5)
    hint = "A row that is looked up twice has two paths to the loss. What do paths do?"
    expect_close("gradient", yours, ours, hint, rtol=5e-3)

# %% [markdown]
# **16e. Teach it something new.** A net is "pre-trained" on a great deal of ordinary text. It can
# then be trained a little more on the text that you care about. That is called **fine-tuning**. Its
# danger is that the net forgets what it knew.
#
# Write `fine_tune(net, codes)`, which trains `net` in place. `net` is a copy of `model`, and
# `codes` is an encoded text of remarks such as "the cat has six jam tarts. the queen has two keys."
# Afterwards the net's loss on new remarks must be under 1.2, and its held-out loss on *Alice* must
# have risen by less than 0.5. You may use `seen` and `pieces_of`, and `np.concatenate([a, b])`,
# which joins the rows of two arrays. About 60 steps are enough. Print your progress.


# %% Answer 16e
def fine_tune(net, codes):
    raise NotImplementedError


# %%
def remarks(count):
    who = fresh.choice(["cat", "queen", "dodo"], count)
    what = fresh.choice(["six jam tarts", "two keys", "five boxes"], count)
    return encode("".join(f"the {a} has {b}. " for a, b in zip(who, what, strict=True)))


with exercise("16e"):
    your_net = copy.deepcopy(model)
    fine_tune(your_net, remarks(200))
    new_X, new_y = pieces_of(remarks(100), np.arange(0, 1600, CONTEXT))
    score = nn.cross_entropy(your_net(new_X), new_y).item()
    hint = "Give an optimiser the parameters of net, and try more steps or a rate near 0.005."
    expect(score < 1.2, f"Its loss on new remarks is {score:.2f}. {hint}")
    rise = held_out_loss(your_net) - held_out_loss(model)
    hint = "A net keeps only what its loss asks for. What else could go in each batch?"
    expect(rise < 0.5, f"It learned the remarks, but its loss on Alice rose by {rise:.2f}. {hint}")
    print(f"Its loss on new remarks is {score:.2f}, and that on Alice changed by {rise:+.2f}.")

# %% [markdown]
# ## What to remember
#
# - A language model is a classifier of the next character. It writes by drawing one, and asking
#   again.
# - Cross-entropy pulls the chances towards the shares that you would count. Unlike a table, a net
#   carries what it learns over to contexts that it has never met.
# - A GPT is two embeddings, a stack of blocks and a linear layer. In a block, attention moves
#   information between places, and an MLP works on each place.
# - The causal mask makes every place an honest question. A gradient can prove that nothing leaks.
