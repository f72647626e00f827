# %% [markdown]
# # 24. Moving on to PyTorch
#
# How much of this course was about backprop, and how much was about our little library?
#
# Sooner or later you will want a net that is too large for it. Most people then turn to
# **PyTorch**, which is free, and which can run on a graphics card. In this last lesson we do the
# same work on both sides, and compare the numbers. You will find that you can already read PyTorch.
# What is left to learn is a few spellings, and a few traps that give no error.
#
# PyTorch does not run in a browser. So our side is in cells, as always, and PyTorch's side is in
# blocks of the text. A comment after a `print` says what it prints. To run the blocks yourself,
# install it with `pip install torch`, and paste each into a new cell of this lesson's notebook, in
# order. The exercises do not need it.
#
# ## The same gradient
#
# Take $y = (wx + b)^2$, with $w = 2$, $x = 3$ and $b = -1$. The bracket is $z = 5$, so:
#
# $$
# \begin{aligned}
# \frac{\partial y}{\partial w} &= 2z \times x = 30 \\
# \frac{\partial y}{\partial b} &= 2z = 10
# \end{aligned}
# $$

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)

w, b = tg.Value(2, name="w"), tg.Value(-1, name="b")
z = (w * 3 + b).named("z")
y = (z**2).named("y")
y.backward()
print(f"w gets {w.grad:g}, and b gets {b.grad:g}")
tg.draw(y, "24_graph.svg")

# %% [markdown]
# In PyTorch, you ask for a tensor's gradient with `requires_grad=True`. It must hold floats, so
# write `2.0` and not `2`.
#
# ```python
# import torch
# import torch.nn.functional as F
#
# w = torch.tensor(2.0, requires_grad=True)
# b = torch.tensor(-1.0, requires_grad=True)
# z = w * 3 + b
# y = z**2
# y.backward()
# print(w.grad.item(), b.grad.item())  # 30.0 10.0
# print(type(y.grad_fn).__name__)  # PowBackward0
# ```
#
# `grad_fn` is the rule that takes the gradient back through the op that made `y`. PyTorch records a
# graph as the ops run, and then walks it in reverse, as your engine did in
# [lesson 8](08_your_own_engine.py). Gradients add up until you clear them, just as here.
#
# It is more sparing with memory, though. It keeps no gradient for an inner node such as `z`, unless
# you call `z.retain_grad()` first. And the backward pass throws away the values that the graph had
# saved, so a second `y.backward()` is an error.
#
# ## The same weights, and the wrong answer
#
# Let us carry a layer across. Here is one of ours, with weights that we can follow.

# %%
layer = nn.Linear(2, 2, bias=False)
layer.weight.data[:] = [[1, 2], [3, 4]]
print(layer([[1, 2]]).data)

# %% [markdown]
# PyTorch has a `Linear` too, so copy the weights into it.
#
# ```python
# their_layer = torch.nn.Linear(2, 2, bias=False)
# with torch.no_grad():
#     their_layer.weight[:] = torch.tensor(layer.weight.data)
# row = torch.tensor([[1.0, 2.0]])
# print(their_layer(row).tolist())  # [[5.0, 11.0]]
# ```
#
# There is no error, but we had 7 and 10. Our $W$ has a *column* for each neuron, with the shape
# `(n_in, n_out)`. PyTorch's matrix, which we shall call $M$, has a *row* for each neuron. So it
# computes
#
# $$
# Z = X M^\top + b
# $$
#
# Our first neuron gave $1 \times 1 + 2 \times 3 = 7$. Theirs read along the row, and gave
# $1 \times 1 + 2 \times 2 = 5$. Neither way is better, but to get the same layer we need
# $M = W^\top$. A matrix that is not square would at least have been refused.
#
# **24a. PyTorch's backward pass.** For $Z = X M^\top + b$, return the pair `(d_X, d_M)`: the
# gradients of `X` and of `M`, given the gradient `G` that arrives at $Z$. The shapes are
# `(rows, n_in)` for `X`, `(n_out, n_in)` for `M`, and `(rows, n_out)` for `G`. Start from the rules
# of [lesson 7](07_backprop_by_hand.py), and do not use the engine's gradients.


# %% Answer 24a
def linear_backward(X, M, G):
    raise NotImplementedError


# %%
with exercise("24a"):
    some = fresh.normal(size=(5, 3)), fresh.normal(size=(4, 3)), fresh.normal(size=(5, 4))
    right = [tg.grad(lambda X, M, G: (X @ M.T * G).sum(), i)(*some) for i in (0, 1)]
    with no_autodiff():
        yours = linear_backward(*some)
    expect(isinstance(yours, tuple | list) and len(yours) == 2, "Return the pair (d_X, d_M).")
    hint = "Write our rule for X, and put the transpose of M in place of W."
    expect_close("d_X", yours[0], right[0], hint, rtol=5e-3)
    hint = "Our rule gives the gradient of W. A gradient has the shape of the thing it belongs to."
    expect_close("d_M", yours[1], right[1], hint, rtol=5e-3)

# %% [markdown]
# ## The same training
#
# You need not transpose by hand. A module's **state dict** is a dict of all its weights, by name.
# Both libraries have one, and `layout="torch"` gives ours in PyTorch's names and shapes.
#
# Here is a net for the digits. We keep its first weights and a list of its batches, so that PyTorch
# can be given just the same.

# %%
images, labels = data.digits()
pixels = images.reshape(-1, 64)
batches = []
for _ in range(4):  # epochs
    batches += tg.batches(pixels[:1400], labels[:1400], size=50)

net = nn.MLP([64, 32, 10], activation="relu")
first_weights = net.state_dict(layout="torch")
for name, array in first_weights.items():
    print(name, array.shape)

# %% [markdown]
# The layers are numbered 0 and 2, because in PyTorch the ReLU is a layer of its own. Now the loop,
# which you could write in your sleep.

# %%
optimizer, losses = tg.optim.Adam(net.parameters(), lr=0.01), []
for X, y in batches:
    loss = nn.cross_entropy(net(X), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())

guesses = net(pixels[1400:]).data.argmax(axis=1)
print(f"It reads {np.mean(guesses == labels[1400:]):.0%} of the held-out digits")
picture = tg.plot_loss(losses)
picture.set_xlabel("step")
picture.figure.savefig("24_loss.svg")

# %% [markdown]
# Here is the same in PyTorch. It takes only tensors, so each array goes through `torch.tensor`. We
# shall come to `.double()` in a moment.
#
# ```python
# def as_tensors(state):
#     return {name: torch.tensor(x) for name, x in state.items()}
#
#
# their_net = torch.nn.Sequential(
#     torch.nn.Linear(64, 32), torch.nn.ReLU(), torch.nn.Linear(32, 10)
# ).double()
# their_net.load_state_dict(as_tensors(first_weights))
#
# optimizer = torch.optim.Adam(their_net.parameters(), lr=0.01)
# their_losses = []
# for X, y in batches:
#     loss = F.cross_entropy(their_net(torch.tensor(X)), torch.tensor(y))
#     optimizer.zero_grad()
#     loss.backward()
#     optimizer.step()
#     their_losses.append(loss.item())
#
# gaps = np.abs(np.array(their_losses) - losses)
# print(len(gaps), gaps.max() < 1e-9)  # 112 True
# ```
#
# At each of the 112 steps, the two losses agree to nine decimal places. So the picture above is
# PyTorch's loss curve too. Its gradients are the ones that you derived, and its Adam is the one
# that you wrote in [lesson 10](10_momentum_and_adam.py).
#
# To use the trained net, turn off dropout and the like with `.eval()`, and the graph with
# `no_grad`. PyTorch says `dim` for `axis`, and `.numpy()` gives an array.
#
# ```python
# their_net.eval()
# with torch.no_grad():
#     logits = their_net(torch.tensor(pixels[1400:]))
# their_guesses = logits.argmax(dim=1).numpy()
# print((their_guesses == guesses).all())  # True
# ```
#
# ## Shorter numbers
#
# NumPy keeps each number in 64 bits, as a **float64**, which holds about 16 digits. PyTorch's
# default is the **float32**, which holds about 7. That halves the memory, and is much faster on a
# graphics card. Seven digits are plenty for training, since a minibatch's gradient is only a rough
# guess anyway.
#
# `.double()` switched their net to float64, for the sake of our comparison. Usually you go the
# other way, and write `torch.tensor(X, dtype=torch.float32)`. If you give float64 data to a float32
# layer, you get an error about the "dtype", which is the type of the numbers.
#
# **24b. Predict.** The slope of $x^2$ at $x = 100$ is 200. You check this by nudging $x$ by
# $10^{-6}$, with all the numbers in float32. What slope do you get?

# %% Answer 24b
guess = ...  # "about 200", "zero" or "huge"

# %%
with exercise("24b", guess):
    found = {}
    for kind in (np.float64, np.float32):
        point, nudge = kind(100), kind(1e-6)
        found[kind] = ((point + nudge) ** 2 - point**2) / nudge
    short = found[np.float32]
    outcome = "zero" if short == 0 else "about 200" if abs(short - 200) < 20 else "huge"
    expect(guess == outcome, "Write out 100 + 0.000001. How many digits does it need?")
    print(f"float64 gives {found[np.float64]:.1f}, and float32 gives {short:.1f}.")
    print("The nudge is lost in rounding, so x does not move. Check gradients in float64.")

# %% [markdown]
# ## A module of your own
#
# Here is the first half of a block from [lesson 16](16_gpt.py), with a layer on the end to give
# four logits at each place.


# %%
class Ours(nn.Module):
    def __init__(self):
        self.norm = nn.LayerNorm(8)
        self.attend = nn.SelfAttention(8, heads=2, causal=True)
        self.output = nn.Linear(8, 4)

    def forward(self, x):
        return self.output(x + self.attend(self.norm(x)))


rng = np.random.default_rng(SEED)
vectors, targets = rng.normal(size=(3, 5, 8)), rng.integers(0, 4, (3, 5))
ours = Ours()
our_loss = nn.cross_entropy(ours(vectors), targets)
our_loss.backward()
tg.draw(ours, "24_block.svg", example=vectors)

# %% [markdown]
# PyTorch's version has the same plan, and differs in five places. Each has a comment. The first,
# `super().__init__()`, runs the `__init__` of `torch.nn.Module` itself, which gets it ready to keep
# track of your layers.
#
# ```python
# class Theirs(torch.nn.Module):
#     def __init__(self):
#         super().__init__()  # 1. this must come first
#         self.norm = torch.nn.LayerNorm(8)
#         # 2. without batch_first, the places are on axis 0
#         self.attend = torch.nn.MultiheadAttention(8, 2, batch_first=True)
#         self.output = torch.nn.Linear(8, 4)
#
#     def forward(self, x):
#         # 3. this mask is true where a place is HIDDEN
#         later = torch.tensor(np.tri(x.shape[1]) == 0)
#         h = self.norm(x)
#         # 4. give it the inputs for its queries, keys and values
#         fetched, shares = self.attend(h, h, h, attn_mask=later)
#         return self.output(x + fetched)
#
#
# theirs = Theirs().double()
# theirs.load_state_dict(as_tensors(ours.state_dict(layout="torch")))
#
# logits = theirs(torch.tensor(vectors))
# # 5. the classes must be on axis 1
# their_loss = F.cross_entropy(logits.transpose(1, 2), torch.tensor(targets))
# their_loss.backward()
#
# print(np.isclose(their_loss.item(), our_loss.item()))  # True
# print(np.allclose(theirs.norm.weight.grad, ours.norm.weight.grad))  # True
# ```
#
# The loss agrees, and so does the gradient of the norm's scale, which both libraries call `weight`.
# That has come back through the whole of attention. Compare in this way whenever you move a net.
# Give both sides the same weights and the same input, and look at the output and at one early
# gradient. A shape that fits proves very little.
#
# **24c. Find the bug.** Someone met the fifth difference. Their logits have the shape
# `(rows, places, classes)`, and PyTorch wants `(rows, classes, places)`. This function made the
# error go away, but now their net will not learn. Mend it. It takes and returns a NumPy array.


# %% Answer 24c
def classes_second(logits):
    rows, places, classes = logits.shape
    return logits.reshape(rows, classes, places)


# %%
with exercise("24c"):
    some_logits = fresh.normal(size=(2, 5, 3))
    hint = "Each logit must keep its place and its class. Does reshape move any number?"
    expect_close("result", classes_second(some_logits), [row.T for row in some_logits], hint)

# %% [markdown]
# ## A phrase book
#
# | Here | In PyTorch |
# |---|---|
# | `axis=`, `keepdims=` | `dim=`, `keepdim=` |
# | `tg.concatenate([a, b], axis=1)` | `torch.cat([a, b], dim=1)` |
# | `x.swapaxes(1, 2)` | `x.transpose(1, 2)` |
# | `x.reshape(...)` | The same, or `x.view(...)` |
# | `x.data` | `x.detach().numpy()` |
# | `tg.Parameter` | `torch.nn.Parameter` |
# | `tg.seed` | `torch.manual_seed` |
# | `tg.batches` | `torch.utils.data.DataLoader` |
# | `nn.mse` | `F.mse_loss` |
# | `nn.BatchNorm` | `BatchNorm1d`, `BatchNorm2d` |
# | `clip_norm=` | `torch.nn.utils.clip_grad_norm_`, before the step |
# | `tg.fit` | Nothing: you write the loop |
#
# Three more differences give no error.
#
# - **Layers in a plain list are not found.** They are left out of `.parameters()`, so they never
#   learn. Keep them in a `torch.nn.ModuleList`.
# - **`var` and `std` divide by $n - 1$**, where ours divide by $n$.
# - **First weights are not the same.** In particular, an LSTM's biases all start near 0. You saw in
#   [lesson 14](14_recurrence.py) what that does to its memory.
#
# ```python
# holder = torch.nn.Module()
# holder.layers = [torch.nn.Linear(2, 2)]
# print(len(list(holder.parameters())))  # 0
#
# print(torch.tensor([1.0, 3.0]).var().item(), np.var([1, 3]))  # 2.0 1.0
#
# lstm = torch.nn.LSTM(4, 100)
# print((lstm.bias_ih_l0 + lstm.bias_hh_l0).abs().max().item() < 0.21)  # True
# ```
#
# And the graphics card? Move the net to it once, and each batch as you use it. The rest of the loop
# stays as it is. "cuda" is the name for an NVIDIA card, and without one this uses the processor.
#
# ```python
# device = "cuda" if torch.cuda.is_available() else "cpu"
# their_net = their_net.float().to(device)
# X = torch.tensor(pixels[:50], dtype=torch.float32).to(device)
# print(tuple(their_net(X).shape))  # (50, 10)
# ```
#
# ## Exercises
#
# **24d. Read someone else's net.** Most of the PyTorch that you meet will be other people's. Write
# this module with our library, as `Tagger`. `cat` joins tensors along an axis, here side by side.
# Keep the names of the three layers, because the check loads PyTorch's weights into yours.
#
# ```python
# class TheirTagger(torch.nn.Module):
#     def __init__(self):
#         super().__init__()
#         self.embed = torch.nn.Embedding(12, 6)
#         self.hidden = torch.nn.Linear(6, 6)
#         self.output = torch.nn.Linear(12, 3)
#
#     def forward(self, words):  # (rows, places)
#         x = self.embed(words)
#         x = x + F.relu(self.hidden(x))
#         both = torch.cat([x.mean(dim=1), x[:, -1]], dim=1)
#         return self.output(both)
# ```


# %% Answer 24d
class Tagger(nn.Module):
    def __init__(self):
        raise NotImplementedError


# %%
with exercise("24d"):
    your_net = Tagger()
    shapes = {"embed.weight": (12, 6), "hidden.weight": (6, 6), "hidden.bias": (6,)}
    shapes |= {"output.weight": (3, 12), "output.bias": (3,)}
    found = {key: x.shape for key, x in your_net.state_dict(layout="torch").items()}
    expect(found == shapes, f"Keep the names and the sizes. Yours has {found}, and not {shapes}.")
    state = {key: fresh.normal(size=shape) for key, shape in shapes.items()}
    your_net.load_state_dict(state, layout="torch")
    words = fresh.integers(0, 12, (4, 5))
    each = state["embed.weight"][words]
    each = each + np.maximum(each @ state["hidden.weight"].T + state["hidden.bias"], 0)
    right = np.hstack([each.mean(1), each[:, -1]]) @ state["output.weight"].T + state["output.bias"]
    hint = "The layers are right. Go through forward line by line, with the phrase book."
    expect_close("output", your_net(words), right, hint)

# %% [markdown]
# **24e. Port a script, and mend it.** This script runs without an error, but it has two faults in
# its loop, which would be faults in any library.
#
# ```python
# def their_train(X, y):
#     X, y = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
#     net = torch.nn.Sequential(
#         torch.nn.Linear(64, 48), torch.nn.Tanh(), torch.nn.Linear(48, 10)
#     )
#     sgd = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9)
#     for epoch in range(15):
#         X = X[torch.randperm(len(X))]  # the rows in a random order
#         for some_X, some_y in zip(X.split(50), y.split(50)):
#             F.cross_entropy(net(some_X), some_y).backward()
#             sgd.step()
#     return net
# ```
#
# Write it with our library, as `train(X, y)`, without the faults. `X` is 1,400 digits of 64 pixels
# each. Return the net, which must give logits. On held-out digits it must get 93% right, with a
# loss under 0.3.


# %% Answer 24e
def train(X, y):
    raise NotImplementedError


# %%
with exercise("24e"):
    learn_from, held = np.split(fresh.permutation(len(pixels)), [1400])
    your_net = train(pixels[learn_from], labels[learn_from])
    expect(callable(your_net), "Return the net itself, once it is trained.")
    yours = np.asarray(your_net(pixels[held]).data)
    score = np.mean(yours.argmax(axis=1) == labels[held])
    its_loss = nn.cross_entropy(yours, labels[held]).item()
    said = f"It gets {score:.0%} right, with a loss of {its_loss:.2f}."
    hint = "What must happen between two backward passes? Does each row keep its own label?"
    expect(score >= 0.93 and its_loss < 0.3, f"{said} {hint}")
    print(said)

# %% [markdown]
# Neither fault had anything to do with PyTorch, and that will be true of most that you meet. When a
# net will not learn, do what you have done all through this course. Shrink it until you can follow
# the numbers. Check a gradient. See how much of it reaches the first layer.
#
# ## What to remember
#
# - PyTorch records a graph and walks it backwards, as your own engine did. The loop is the same,
#   and so are the numbers.
# - Its `Linear` keeps the transpose of our weight, its cross-entropy wants the classes on axis 1,
#   and its default is float32.
# - A module must call `super().__init__()`, and keep a list of layers in a `ModuleList`.
# - To trust a net that you have moved, give both sides the same weights and input. Then compare an
#   output and a gradient.
