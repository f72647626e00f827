# %% [markdown]
# # 14. Recurrence: backprop through time
#
# A recurrent net reads a sequence one step at a time, and carries a state `h` from each step to the
# next. It uses the same weights at every step. Written out, the loop is an ordinary graph, and `w`
# gets a share of its gradient from each step that used it. The data is generated.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect_close, no_autodiff

w = tg.Parameter(0.5, name="w")
h = tg.Tensor(1.0, name="h0")
for t, x in enumerate([2.0, -1.0, 3.0], start=1):
    h = (w * h + x).named(f"h{t}")
tg.draw(h, "14_three_steps.svg", direction="down")

# %% [markdown]
# Each step back multiplies the gradient by `w`. So a long sequence is a very deep net, with the
# trouble of lesson 12: the gradient vanishes or explodes.
#
# Here is a task that needs a long memory. The net reads 40 symbols, each one of 4, and must then
# name the first. Before any training, how much gradient gets back to each step's input?

# %%
LENGTH = 40
symbols = np.random.default_rng(0).integers(0, 4, (700, LENGTH))
sequences, first = np.eye(4)[symbols], symbols[:, 0]


class Recall(nn.Module):
    def __init__(self, layer_class):
        self.reader = layer_class(4, 8)
        self.answer = nn.Linear(8, 4)

    def forward(self, x):
        states, _ = self.reader(x)  # (rows, time, 8)
        return self.answer(states[:, -1])


def try_out(layer_class):
    tg.seed(0)
    net, x = Recall(layer_class), tg.Tensor(sequences[:100], requires_grad=True)
    nn.cross_entropy(net(x), first[:100]).backward()
    sizes = np.abs(x.grad).mean(axis=(0, 2))
    for step in (30, 20, 10, 1):
        print(f"Step {step:2} gets {sizes[step - 1] / sizes[-1]:.1g} of the last step's gradient.")

    # Where the gradient explodes instead, clip_norm cuts it down to a length of 1.
    optimizer = tg.optim.Adam(net.parameters(), lr=0.02, clip_norm=1)
    history = tg.fit(
        net, sequences[:500], first[:500], optimizer=optimizer, epochs=30, batch_size=50
    )
    right = np.mean(history.predict(sequences[500:]).argmax(axis=1) == first[500:])
    print(f"The {layer_class.__name__} names the first symbol in {right:.0%} of new sequences.")


try_out(nn.RNN)

# %% [markdown]
# A guess would get 25%. The plain RNN hardly feels the first symbol, so it learns the task only
# with lucky first weights.
#
# An LSTM adds a second state, the cell `c`, which never passes through a weight matrix:
#
#     c = keep * c + write * candidate
#
# `keep` and `write` are gates: sigmoids of the input and of `h`, which the net learns. A step back
# multiplies the cell's gradient by `keep`. While that is near 1, the gradient has a clear way back.

# %%
try_out(nn.LSTM)

# %% [markdown]
# **Try it.** Change the seed a few times. How short must the sequences be for the plain RNN to
# learn the task every time?
#
# ## Exercises
#
# **14a.** Write the plain RNN for one sequence, in NumPy. `inputs` has a row `x` for each step.
# Start with `h` all zeros, do `h = tanh(x @ U + h @ W)` at each step, and return the last `h`.


# %% Answer 14a
def last_state(inputs, U, W):
    raise NotImplementedError


# %%
with exercise("14a"):
    rnn = nn.RNN(4, 3, bias=False)
    yours = last_state(sequences[0, :5], rnn.weight_input.data, rnn.weight_hidden.data)
    expect_close(
        "state", yours, rnn(sequences[:1, :5])[1][0], "Carry h from each step to the next."
    )

# %% [markdown]
# **14b.** Go back through time yourself, for the loop `h = w * h + x` at the top of this lesson.
# Return the gradient of the last `h` with respect to `w`, with plain numbers and no tensors. Go
# forward first, and keep each `h`.


# %% Answer 14b
def gradient_of_w(w, h, inputs):
    raise NotImplementedError


# %%
with exercise("14b"):
    for inputs in ([2.0, -1.0, 3.0], [1.0, 4.0, -2.0, 0.5, 6.0]):
        w, h = tg.Value(0.8), 1.5
        for x in inputs:
            h = w * h + x
        h.backward()
        hint = "Each step's share is the gradient of its result, times the h that went into it."
        with no_autodiff():
            expect_close("gradient", gradient_of_w(0.8, 1.5, inputs), w.grad, hint)
