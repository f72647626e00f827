# %% [markdown]
# # 14. Recurrence: backprop through time
#
# To understand the end of a sentence, you must remember how it began. How can a net do that?
#
# Every net so far has taken all of its input at once, and that input had a fixed size. But a
# sentence, a tune or a run of temperatures is a **sequence**: it comes one step at a time, and it
# may be of any length. In this lesson we build a net that reads as you do, from left to right, and
# keeps notes as it goes. We shall see that its memory is short, find the reason in the backward
# pass, and mend it.
#
# ## A loop with a weight in it
#
# The net's notes are called its **state**, $h$. At step $t$ it takes the old state and the next
# input $x_t$, and makes a new state. Here is the smallest case, with one number for each:
#
# $$
# h_t = w\,h_{t-1} + x_t
# $$
#
# The same weight $w$ serves at every step, much as one kernel served at every place in
# [lesson 13](13_convolution.py). So the length of the sequence does not matter. A net that feeds
# its state back to itself in this way is called **recurrent**.
#
# Take $w = 0.5$ and $h_0 = 1$, with the inputs 2, −1 and 3:
#
# $$
# \begin{aligned}
# h_1 &= 0.5 \times 1 + 2 = 2.5 \\
# h_2 &= 0.5 \times 2.5 - 1 = 0.25 \\
# h_3 &= 0.5 \times 0.25 + 3 = 3.125
# \end{aligned}
# $$
#
# The engine knows nothing of loops. It records each op as it runs, so three times round the loop
# make an ordinary graph, three steps deep.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
rng = np.random.default_rng(SEED)

w = tg.Parameter(0.5, name="w")
h = tg.Tensor(1.0, name="h0")
for t, x in enumerate([2.0, -1.0, 3.0], start=1):
    h = (w * h + x).named(f"h{t}")
tg.draw(h, "14_three_steps.svg", direction="down")

# %% [markdown]
# There is one box for `w`, and three arrows leave it.
#
# A useful net needs more than one number of notes. So let the state and the input be vectors, and
# put an activation round the sum:
#
# $$
# h_t = \tanh(x_t U + h_{t-1} W + b)
# $$
#
# The matrix $U$ takes in the new input, and $W$ carries the old state forward. This is the plain
# recurrent neural net, or **RNN**. Each step is a layer like those that you know.
#
# **14a. Write the RNN.** Do it for one sequence, in NumPy, with no bias. `inputs` has a row `x` for
# each step. `U` has the shape `(n_in, n_hidden)`, and `W` has `(n_hidden, n_hidden)`. Start with
# `h` all zeros, and return the last `h`, of shape `(n_hidden,)`.


# %% Answer 14a
def last_state(inputs, U, W):
    raise NotImplementedError


# %%
with exercise("14a"):
    for n_steps, hint in [
        (1, "After one step from a state of zeros, h should be the tanh of x @ U."),
        (5, "One step is right. Carry h from each step to the next, with h on the left of W."),
    ]:
        our_rnn = nn.RNN(4, 3, bias=False, init=lambda shape: fresh.normal(0, 0.6, shape))
        some_inputs = fresh.normal(size=(n_steps, 4))
        ours = our_rnn(some_inputs[None])[1][0]
        yours = last_state(some_inputs, our_rnn.weight_input.data, our_rnn.weight_hidden.data)
        expect_close("state", yours, ours, hint)

# %% [markdown]
# ## Going back through time
#
# Return to the three steps, and take $L = h_3$. What is $\frac{\partial L}{\partial w}$?
#
# Write $g_t$ for $\frac{\partial L}{\partial h_t}$, so that $g_3 = 1$. Each state reaches the next
# by being multiplied by $w$. So each step back multiplies the gradient by $w$:
#
# $$
# g_{t-1} = w\,g_t
# $$
#
# That gives $g_2 = 0.5$ and $g_1 = 0.25$. Now for $w$ itself. At step $t$ it multiplies $h_{t-1}$,
# so that step's share of its gradient is $g_t\,h_{t-1}$. There are three paths from $w$ to $L$, and
# paths add:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial w} &= g_3 h_2 + g_2 h_1 + g_1 h_0 \\
# &= 0.25 + 1.25 + 0.25 \\
# &= 1.75
# \end{aligned}
# $$
#
# This is called **backprop through time**, but there is nothing new in it. Ask the engine.

# %%
h.backward()
print("The gradient of w is", w.grad)

# %% [markdown]
# **14b. Go back through time yourself.** For the loop `h = w * h + x`, return the gradient of the
# last `h` with respect to `w`. You are given `w`, the first `h`, and a list of inputs of any
# length. Use plain numbers, and no tensors. Go forward first, and keep each `h`.


# %% Answer 14b
def gradient_of_w(w, h, inputs):
    raise NotImplementedError


# %%
with exercise("14b"):
    for n_steps, hint in [
        (1, "A step's share is the gradient of its result, times the h that went into it."),
        (3, "One step is right. Add a share for each step. What does a step back do to g?"),
        (7, "Three steps are right. It must work for any number of them."),
    ]:
        some_w, some_h = fresh.uniform(0.4, 0.8), fresh.uniform(1, 2)
        some_inputs = fresh.uniform(1, 4, n_steps).tolist()
        our_h = some_h
        our_w = tg.Value(some_w)
        for one_input in some_inputs:
            our_h = our_w * our_h + one_input
        our_h.backward()
        with no_autodiff():
            yours = gradient_of_w(some_w, some_h, some_inputs)
        expect_close("gradient", yours, our_w.grad, hint, rtol=5e-3)

# %% [markdown]
# ## A test of memory
#
# Here is a task that needs nothing but memory. A sequence starts with a **cue**, which is 0, 1, 2
# or 3. The rest is filler, drawn at random from 4, 5, 6 and 7. After the last step, the net must
# name the cue. A guess is right 25% of the time.


# %%
def puzzles(rows, length):
    cues = rng.integers(0, 4, rows)  # whole numbers from 0 to 3
    symbols = rng.integers(4, 8, (rows, length))
    symbols[:, 0] = cues
    return symbols, cues


print(puzzles(3, 12)[0])

# %% [markdown]
# These numbers are only names: symbol 6 is not twice symbol 3. In
# [lesson 4](04_house_prices.py) we turned such categories into columns of 0 and 1. But a row with a
# single 1 in it, times a matrix, is one row of that matrix. So we can skip the product, and look
# the row up. A table of learned rows, one for each symbol, is an **embedding**. In the backward
# pass, each row collects the gradients from all the places where its symbol was used.
#
# `nn.Embedding(8, 4)` has 4 numbers for each of 8 symbols. `nn.RNN(4, 8)` is your loop of 14a, with
# a bias and a state of 8 numbers, for a whole batch at once. It returns two things: the states at
# all the steps, and the last state by itself. We give the state at the last step to a linear layer,
# which makes a logit for each cue.


# %%
class Recall(nn.Module):
    def __init__(self, reader):
        self.embed = nn.Embedding(8, 4)
        self.reader = reader
        self.answer = nn.Linear(8, 4)

    def forward(self, symbols):  # (rows, time)
        self.inputs = self.embed(symbols)  # (rows, time, 4), kept to look at
        states, _ = self.reader(self.inputs)  # (rows, time, 8)
        return self.answer(states[:, -1])  # (rows, 4)


# %% [markdown]
# Puzzles cost nothing, so each batch is new, and there is no overfitting to worry about. Every net
# here gets up to 250 batches, with Adam at a rate of 0.02, and stops early once its loss is near 0.
# We shall come to `clip_norm` shortly. Train one RNN on sequences of 5 symbols, and another on 40.


# %%
def learn(name, reader, length):
    net, losses = Recall(reader), []
    optimizer = tg.optim.Adam(net.parameters(), lr=0.02, clip_norm=1)
    for batch in range(1, 251):
        symbols, cues = puzzles(64, length)
        loss = nn.cross_entropy(net(symbols), cues)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if batch % 50 == 0:
            print(f"  batch {batch}: loss {loss.item():.2f}")
        if loss.item() < 0.02:
            break
    symbols, cues = puzzles(500, length)
    right = np.mean(net(symbols).data.argmax(axis=1) == cues)
    print(f"{name}, {length} symbols: {right:.0%} right")
    return losses


# %%
tg.seed(SEED)
short = learn("RNN", nn.RNN(4, 8), length=5)
long = learn("RNN", nn.RNN(4, 8), length=40)

# %% [markdown]
# The short task is easy, but the RNN fails the long one. It is often no better than a guess, whose
# loss is $\ln 4 = 1.39$. With lucky first weights it may get part of the way. Yet the two tasks
# have the same solution: note the cue, and leave the note alone. Why can descent not find it?
#
# ## The gradient fades
#
# To learn to note the cue, the net needs a gradient at the first step. In our smallest net, each
# step back multiplied the gradient by $w$. So $k$ steps back multiply it by $w^k$:
#
# | $w$ | 10 steps | 40 steps |
# |---|---|---|
# | 0.5 | 0.001 | $10^{-12}$ |
# | 0.9 | 0.35 | 0.015 |
# | 1.1 | 2.6 | 45 |
# | 1.5 | 58 | $10^{7}$ |
#
# A sequence of 40 steps is a net of 40 layers, with the trouble that you met in
# [lesson 12](12_deep_nets.py). For the real RNN, use the rules of
# [lesson 7](07_backprop_by_hand.py) to go back through the tanh, and then through the product. With
# $\odot$ for multiplying element by element:
#
# $$
# g_{t-1} = \big(g_t \odot (1 - h_t^2)\big)\,W^\top
# $$
#
# It is the same $W$ every time, and the slope of tanh is never above 1. Let us measure what gets
# back to each step's input, in a net that has not been trained. `np.linalg.norm` gives the length
# of an array, written $\lVert g \rVert$: the root of the sum of its squares.


# %%
def trace_back(name, reader):
    net = Recall(reader)
    symbols, cues = puzzles(64, 40)
    loss = nn.cross_entropy(net(symbols), cues)
    loss.backward()
    sizes = [np.linalg.norm(net.inputs.grad[:, t]) for t in range(40)]
    for step in (30, 20, 10, 1):
        share = sizes[step - 1] / sizes[-1]
        print(f"{name}: step {step} gets {share:.1g} times what step 40 gets")
    return loss


tg.seed(SEED)
tg.draw(trace_back("RNN", nn.RNN(4, 8)), "14_fading.svg")

# %% [markdown]
# In the picture, look only at the orange bars. They show the length of the state's gradient at some
# of the steps. They are on a log scale, so their steady fall means that each step back multiplies
# by much the same factor. That factor depends on the first weights, which in $W$ have the spread
# $\sqrt{1/8}$.
#
# The weights are shared, so the cue's faint share of their gradient is added to the loud shares of
# the last few steps, which hold only filler. It is drowned.
#
# **14c. Predict.** Perhaps a larger weight would help. Take the loop `h = tanh(3 * h)`, start from
# `h = 0.5`, and go round 20 times. What happens to the gradient on its way back from the last `h`
# to the first?

# %% Answer 14c
guess = ...  # "explodes", "fades" or "stays"

# %%
with exercise("14c", guess):
    our_h = first_h = tg.Value(0.5)
    for _ in range(20):
        our_h = tg.tanh(3 * our_h)
    our_h.backward()
    outcome = "fades" if first_h.grad < 0.1 else "explodes" if first_h.grad > 10 else "stays"
    hint = "A step back multiplies by 3 and by the slope of tanh. Where is h after a few steps?"
    expect(guess == outcome, hint)
    print(f"The gradient is {first_h.grad:.0e}. h settles at {our_h.item():.3f}, where tanh is")
    print(f"nearly flat, so a step back multiplies by only {3 * (1 - our_h.item() ** 2):.2f}.")

# %% [markdown]
# ## When it explodes: clipping
#
# In training, $W$ changes. Now and then it strays to where the factor is above 1, and one batch can
# give a gradient hundreds of times the usual size. A single step along it can undo all that was
# learned.
#
# That has a cheap cure. Treat the gradients of all the parameters as one long vector $g$, and find
# its length $\lVert g \rVert$. If that is over some limit, shrink the vector to fit:
#
# $$
# g \leftarrow g \times \frac{\text{limit}}{\lVert g \rVert}
# $$
#
# With a limit of 1, the gradient $(30, 40)$ has the length 50, and becomes $(0.6, 0.8)$. It points
# the same way as before. This is **gradient clipping**, and it is what `clip_norm=1` asked for.
#
# **14d. Find the bugs.** `clipped` takes a list of arrays, one for each parameter, and should
# return the list as clipping leaves it. It has two faults. Mend them.


# %% Answer 14d
def clipped(gradients, limit):
    result = []
    for g in gradients:
        length = np.sqrt(np.sum(g**2))
        result.append(g * limit / length)
    return result


# %%
with exercise("14d"):
    for stretch, hint in [
        (20, "All the arrays make one vector, with one length. Shrink them by the same factor."),
        (0.3, "A long gradient is right. What should happen to one that is within the limit?"),
    ]:
        some_limit, flat = fresh.uniform(2, 5), fresh.normal(size=9)
        flat *= stretch * some_limit / np.linalg.norm(flat)
        yours = clipped([flat[:6].reshape(2, 3).copy(), flat[6:].copy()], some_limit)
        expect(yours is not None and len(yours) == 2, "Return a list: an array for each gradient.")
        ours = flat / max(stretch, 1)
        expect_close("first array", yours[0], ours[:6].reshape(2, 3), hint)
        expect_close("second array", yours[1], ours[6:], hint)

# %% [markdown]
# ## A clear way back: the LSTM
#
# Clipping does nothing for a gradient that fades. For that, recall
# [lesson 20](20_residual_nets.py): the gradient gets through a deep net if it has a path with no
# weight matrix and no activation on it.
#
# The **LSTM**, or long short-term memory, builds such a path through time. Beside $h$ it keeps a
# second state, the **memory cell** $c$, which is only ever scaled and added to:
#
# $$
# \begin{aligned}
# c_t &= f \odot c_{t-1} + i \odot \tilde c \\
# h_t &= o \odot \tanh(c_t)
# \end{aligned}
# $$
#
# | Part | Name | What it says |
# |---|---|---|
# | $\tilde c$ | candidate | What might be written in the cell |
# | $i$ | input gate | How much of that to write |
# | $f$ | forget gate | How much of the old cell to *keep* |
# | $o$ | output gate | How much of the cell to show |
#
# Each of the four is a layer, worked out afresh at every step from $x_t$ and $h_{t-1}$, with its
# own weights and bias. The candidate ends in a tanh. A **gate** ends in a sigmoid, so it lies
# between 0, for shut, and 1, for open. For example:
#
# $$
# f = \sigma(x_t U_f + h_{t-1} W_f + b_f)
# $$
#
# Here is one step, with one number for each part. The old cell holds 2, and the new one holds
# $0.9 \times 2 + 0.2 \times 0.5 = 1.9$.

# %%
old_c = tg.Value(2, name="old_c")
f, i, o = tg.Tensor(0.9, name="f"), tg.Tensor(0.2, name="i"), tg.Tensor(0.8, name="o")
candidate = tg.Value(0.5, name="candidate")
c = (f * old_c + i * candidate).named("c")
tg.draw((o * tg.tanh(c)).named("h"), "14_lstm.svg", direction="down")

# %% [markdown]
# Follow the gradient from `c` back to `old_c`. It meets no matrix and no tanh, and is only
# multiplied by $f = 0.9$.
#
# Does it work? We start every bias at 0, as we would in most layers. `nn.LSTM` keeps its four
# biases end to end in one array, and `np.repeat` makes 8 copies of each number to fill it.


# %%
def lstm_with(forget_bias, input_bias):
    lstm = nn.LSTM(4, 8)
    # The order is: input gate, forget gate, candidate, output gate.
    lstm.bias.data[:] = np.repeat([input_bias, forget_bias, 0, 0], 8)
    return lstm


tg.seed(SEED)
trace_back("Biases of 0", lstm_with(0, 0))
half_open = learn("LSTM with biases of 0", lstm_with(0, 0), length=40)

# %% [markdown]
# It is no better than a guess. Gates alone are not the cure, and the backward pass says why. Along
# the cell's own path, a step back multiplies the gradient by
#
# $$
# \frac{\partial c_t}{\partial c_{t-1}} = f
# $$
#
# With small weights and a bias of 0, $f$ is near $\sigma(0) = 0.5$. That is the first row of our
# table again. The net could learn to open the gate, but the gradient that would teach it to must
# itself come through that gate.
#
# So open it from the start. With $b_f = 4$ we get $f \approx \sigma(4) = 0.982$, and 39 steps back
# leave $0.982^{39} = 0.49$ of the gradient.
#
# A cell that keeps nearly everything must not write much, or 40 steps of filler would pile up in
# it and push $\tanh(c)$ out to where it is flat. So we also start the input gate nearly shut, with
# $b_i = -4$. Since $\sigma(-4) = 1 - \sigma(4)$, each cell begins as a running average, like those
# of [lesson 10](10_momentum_and_adam.py). Nothing else changes, not even the first weights.

# %%
tg.seed(SEED)
trace_back("Biases of 4 and -4", lstm_with(4, -4))
wide_open = learn("LSTM with biases of 4 and -4", lstm_with(4, -4), length=40)
runs = {"RNN": long, "LSTM, biases 0": half_open, "LSTM, biases 4 and -4": wide_open}
tg.plot_loss(runs).figure.savefig("14_loss.svg")

# %% [markdown]
# Now the first step gets a fair share of the gradient, and the net names over 95% of the cues. What
# does the work is **a path whose factor starts near 1**. The cell provides the path, and the biases
# set the factor. Once the gradient arrives, the gates can learn what to write and what to leave
# alone.
#
# If you leave its biases as they come, `nn.LSTM` does this for you: it spreads the forget biases
# from 1 to 4, and gives each input gate the opposite. Do not assume that another library does.
#
# ## Exercises
#
# **14e. Choose the bias.** Suppose that the forget gate is $\sigma(b_f)$ at every step. Return the
# $b_f$ for which exactly half of the cell's gradient is left after `steps` steps back. Work it out
# on paper: first find $f$, and then undo the sigmoid.


# %% Answer 14e
def forget_bias_for(steps):
    raise NotImplementedError


# %%
with exercise("14e"):
    for n_steps in (int(fresh.integers(5, 20)), int(fresh.integers(100, 500))):
        left = float(tg.sigmoid(tg.Tensor(forget_bias_for(n_steps))).item() ** n_steps)
        hint = "The gate, to the power of steps, must be 0.5. The bias is the log of its odds."
        expect(abs(left - 0.5) < 0.005, f"After {n_steps} steps, {left:.2g} is left. {hint}")

# %% [markdown]
# **14f. Train a net to change its mind.** Now cues may turn up anywhere among the filler, and the
# answer is the *latest* cue. For `5 2 7 4 0 6 6` it is 0.
#
# Write `train(X, y)`, which builds a net, trains it and returns it. `X` is 1,000 sequences of 12
# symbols, from 0 to 7, and `y` is their answers. The net must take symbols of shape `(rows, time)`,
# and give logits of shape `(rows, 4)`. It must get 90% right on new sequences that are *twice as
# long*. A few hundred batches of training are plenty.


# %% Answer 14f
def train(X, y):
    raise NotImplementedError


# %%
def latest_cue_puzzles(rows, length):
    is_cue = fresh.random((rows, length)) < 0.15
    is_cue[:, 0] = True
    symbols = fresh.integers(0, 4, (rows, length)) + 4 * ~is_cue
    return symbols, np.array([row[row < 4][-1] for row in symbols])


with exercise("14f"):
    your_net = train(*latest_cue_puzzles(1000, 12))
    expect(callable(your_net), "Return the net itself, once it is trained.")
    for n_steps, hint in [
        (12, "Does it answer from its last state? Try more epochs, or a rate near 0.02."),
        (24, "It can do the short ones. Try a larger state, more training, or an LSTM."),
    ]:
        new_X, new_y = latest_cue_puzzles(1000, n_steps)
        yours = np.asarray(your_net(new_X).data)
        expect(yours.shape == (1000, 4), f"The logits have the shape {yours.shape}, not (rows, 4).")
        score = np.mean(yours.argmax(axis=1) == new_y)
        expect(score >= 0.9, f"It gets {score:.0%} right on {n_steps} symbols. {hint}")
    print(f"It gets {score:.0%} right on sequences of 24 symbols.")

# %% [markdown]
# ## What to remember
#
# - A recurrent net carries a state from step to step, and uses the same weights at each. An
#   embedding turns its symbols into vectors.
# - Backprop through time is ordinary backprop. A shared weight gets a share from every step.
# - Each step back multiplies the gradient by much the same factor, so it fades or explodes.
#   Clipping deals with exploding, and not with fading.
# - In an LSTM's cell, that factor is the forget gate. The gate must start nearly open, and it is
#   the bias that opens it.
