# %% [markdown]
# # 13. Convolution
#
# A 7 is still a 7 when you move it a little to the right. Does a net know that?
#
# We use the handwritten digits of [lesson 9](09_softmax.py) (Alpaydin and Kaynak, 1998; CC BY 4.0).
# To give them room to move, we put each 8 × 8 digit on a blank page of 12 × 12. A set of pages has
# four axes: (rows, channels, height, width). A **row** is one example, as always, so here it is a
# whole page. A **channel** is one grid of numbers. A colour photograph has three, for red, green
# and blue, and our grey pages have one.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)
pictures, labels = data.digits()


def on_pages(corners, side=12):
    """Put each digit on a page, with its corner at (top, left)."""
    pages = np.zeros((len(pictures), 1, side, side))
    for row, (top, left) in enumerate(corners):
        pages[row, 0, top : top + 8, left : left + 8] = pictures[row]
    return pages


# %% [markdown]
# We train a plain net on digits in the middle of the page. Its first step, `nn.Flatten`, lays each
# page out as one line of 144 numbers. Every net in this lesson is trained by `learn`, with the
# cross-entropy, Adam at a rate of 0.01, and batches of 32. The last 500 digits are held out, and we
# test on those three times: in the middle, one pixel to the right, and two.


# %%
def learn(net, pages, epochs):
    adam = tg.optim.Adam(net.parameters(), lr=0.01)
    X, y = pages[:-500], labels[:-500]
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=adam, epochs=epochs, batch_size=32)


def accuracy(net, pages):
    guesses = net(pages[-500:]).data.argmax(axis=1)
    return np.mean(guesses == labels[-500:])


def plain_net():
    return nn.Sequential(nn.Flatten(), nn.MLP([144, 64, 10], "relu"))


moved = [on_pages([(2, 2 + by)] * len(pictures)) for by in range(3)]
plain = plain_net()
learn(plain, moved[0], epochs=6)
for by in range(3):
    print(f"Plain net, moved by {by}: {accuracy(plain, moved[by]):.0%}")

sevens = [pages[7, 0] for pages in moved]
tg.plot_images(sevens, ["middle", "by 1", "by 2"]).figure.savefig("13_moved.svg")

# %% [markdown]
# You can hardly tell the three pages apart. Yet one pixel costs the net about half of its right
# answers, and after two it is little better than guessing.
#
# The reason is that it has separate weights for each pixel. What it learned about a stroke in one
# column is held in that column's weights, and the next column's weights know nothing of it. We want
# a layer that uses *the same weights at every place*.
#
# ## One neuron that slides
#
# Start with a single line of pixels, which we call a **signal**: $x = [1, 3, 2, 6]$. Take a neuron
# with only two weights, $k = [2, -1]$. Lay it on the first two pixels and take the weighted sum.
# Then slide it along by one, and do the same again.
#
# $$
# \begin{aligned}
# z_0 &= k_0 x_0 + k_1 x_1 = 2 - 3 = -1 \\
# z_1 &= k_0 x_1 + k_1 x_2 = 6 - 2 = 4 \\
# z_2 &= k_0 x_2 + k_1 x_3 = 4 - 6 = -2
# \end{aligned}
# $$
#
# The weights are called a **kernel**, the pixels under it are a **window**, and the whole operation
# is a **convolution**. For a kernel of any length,
#
# $$
# z_i = \sum_j k_j \, x_{i+j}
# $$
#
# If a pattern moves along the signal by one place, the same sums come out, one place further on.
# Nothing has to be learned again.
#
# `nn.conv1d` does this along one axis. It expects axes for rows and channels in front, so we
# reshape the signal and the kernel to have one of each.

# %%
x = tg.Parameter(np.reshape([1, 3, 2, 6], (1, 1, 4)), name="x")
k = tg.Parameter(np.reshape([2, -1], (1, 1, 2)), name="k")
z = nn.conv1d(x, k)
print("z =", z.data[0, 0])

# %% [markdown]
# **13a. Slide a kernel.** Write that convolution yourself, in NumPy. `signal` and `kernel` are
# arrays with one axis, of any lengths, and the kernel is never the longer. Return an array with the
# weighted sum at each place where the whole kernel fits.


# %% Answer 13a
def slide(signal, kernel):
    raise NotImplementedError


# %%
with exercise("13a"):
    for length, width in [(5, 2), (9, 3), (4, 4)]:
        line, weights = fresh.normal(size=length), fresh.normal(size=width)
        wanted = nn.conv1d(line[None, None], weights[None, None])[0, 0]
        yours = slide(line, weights)
        expect(
            np.shape(yours) in [(), wanted.shape],
            f"A signal of {length} and a kernel of {width} gave the shape {np.shape(yours)}. "
            "Count the places where the kernel fits. In the last, their ends meet.",
        )
        hint = "The first result uses the start of the signal, and the kernel is not flipped."
        expect_close("result", yours, wanted, hint)

# %% [markdown]
# ## The backward pass
#
# A net must learn its kernels, so we need their gradients. Write $g_i$ for
# $\frac{\partial L}{\partial z_i}$, the gradient that arrives at $z_i$, and say that
# $g = [1, -2, 3]$.
#
# Look for $k_0$ in the three sums. It is in all of them, so it has three paths to the loss, and
# paths add, as in [lesson 1](01_chain_rule.py). On each path the slope is the pixel that $k_0$
# multiplied. The same goes for $k_1$.
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial k_0} &= g_0 x_0 + g_1 x_1 + g_2 x_2 \\
# &= 1 - 6 + 6 = 1 \\
# \frac{\partial L}{\partial k_1} &= g_0 x_1 + g_1 x_2 + g_2 x_3 \\
# &= 3 - 4 + 18 = 17
# \end{aligned}
# $$
#
# In general,
#
# $$
# \frac{\partial L}{\partial k_j} = \sum_i g_i \, x_{i+j}
# $$
#
# So a weight that is used at every place also learns from every place.
#
# The signal needs a gradient too, since it may be the output of an earlier layer. Look for each
# pixel in the three sums. The end pixels are in one window each, and the inner ones are in two. On
# each path the slope is the weight that the pixel met.
#
# $$
# \begin{aligned}
# \partial L / \partial x_0 &= g_0 k_0 = 2 \\
# \partial L / \partial x_1 &= g_0 k_1 + g_1 k_0 = -5 \\
# \partial L / \partial x_2 &= g_1 k_1 + g_2 k_0 = 8 \\
# \partial L / \partial x_3 &= g_2 k_1 = -3
# \end{aligned}
# $$
#
# Read those lines by $g$ rather than by pixel. Each $g_i$ sends a copy of the kernel, multiplied by
# $g_i$, back to the window that $z_i$ came from. Where the windows overlap, the copies add.
#
# To confirm this we need a loss whose gradient at $z$ is our $g$. The sum of $g_i z_i$ will do.

# %%
loss = (z * np.array([1, -2, 3])).sum()
loss.backward()
print("gradient of k:", k.grad[0, 0])
print("gradient of x:", x.grad[0, 0])

# %% [markdown]
# **13b. The kernel's gradient.** `upstream` is $g$, with one number for each result of the
# convolution. Return the gradient of the kernel as an array, without the engine. Compare the
# general formula with that of $z_i$, and you may find that one line is enough.


# %% Answer 13b
def gradient_of_kernel(signal, upstream):
    raise NotImplementedError


# %%
with exercise("13b"):
    for length, width in [(7, 3), (6, 4)]:
        line, above = fresh.normal(size=length), fresh.normal(size=length - width + 1)
        weights = tg.Parameter(np.ones(width))
        nn.conv1d(line[None, None], weights[None, None])[0, 0].backward(above)
        hint = "Which numbers of the signal did the first weight meet?"
        with no_autodiff():
            expect_close("gradient", gradient_of_kernel(line, above), weights.grad, hint)

# %% [markdown]
# **13c. Find the bug.** This function should return the gradient of the signal. On our example it
# gets the first and last pixels right, and the others wrong. Mend it.


# %% Answer 13c
def gradient_of_signal(kernel, upstream):
    width = len(kernel)
    gradient = np.zeros(len(upstream) + width - 1)
    for i, g in enumerate(upstream):
        gradient[i : i + width] = g * kernel
    return gradient


# %%
with exercise("13c"):
    for length, width in [(7, 3), (5, 2)]:
        weights, above = fresh.normal(size=width), fresh.normal(size=length - width + 1)
        line = tg.Parameter(np.ones(length))
        nn.conv1d(line[None, None], weights[None, None])[0, 0].backward(above)
        hint = "An inner pixel is in several windows. Does its gradient keep a share from each?"
        with no_autodiff():
            expect_close("gradient", gradient_of_signal(weights, above), line.grad, hint)

# %% [markdown]
# ## Across and down
#
# On a page, the kernel is a small square, and it slides both across and down. Each index becomes a
# pair, the first for down and the second for across. Both backward rules stay as they were.
#
# $$
# z_{r,c} = \sum_i \sum_j k_{i,j} \, x_{r+i,\,c+j}
# $$
#
# What can so few weights find? The first kernel below subtracts the ink on its left from the ink on
# its right. The second is its transpose, which subtracts the ink above from the ink below.
# `nn.conv2d` slides both over a page with a 0 on it.

# %%
upright = np.array([[-1, 0, 1], [-1, 0, 1], [-1, 0, 1]]) / 3
kernels = np.reshape([upright, upright.T], (2, 1, 3, 3))
zero = moved[0][:1]
edges = nn.conv2d(zero, kernels, padding=1).data

tiles = [zero[0, 0], edges[0, 0], edges[0, 1]]
tg.plot_images(tiles, ["page", "across", "down"]).figure.savefig("13_edges.svg")

# %% [markdown]
# Blue is above 0, and orange is below. Going across, the first kernel gives blue where the ink
# begins and orange where it ends, so it finds upright edges. The second finds level ones. Each
# result is called a **feature map**, because it shows where on the page one feature is.
#
# ## Padding and stride
#
# Our four pixels gave only three results, because the kernel may not hang over the end. Each layer
# would shrink the page a little, and a pixel at its edge would be in fewer windows than the rest.
# The remedy is **padding**: a border of zeros. That was the `padding=1` above.
#
# We may also want to shrink the page on purpose, to save work. The **stride** is how far the kernel
# moves each time. With a padding of 1 our signal is $[0, 1, 3, 2, 6, 0]$. With a stride of 2 its
# windows are $[0, 1]$, $[3, 2]$ and $[6, 0]$, which give $-1$, $4$ and $12$.
#
# How many results are there in general? Take a signal of length $N$, a kernel of length $K$, a
# padding of $P$ and a stride of $S$. The padded signal has $N + 2P$ pixels. The first window covers
# $K$ of them, which leaves $N + 2P - K$ to move into. Each move uses up $S$, and only whole moves
# count. Add 1 for the first window:
#
# $$
# \text{results} = \left\lfloor \frac{N + 2P - K}{S} \right\rfloor + 1
# $$
#
# The brackets mean "round down". On a page, the formula holds for the height and for the width.
# Check it against the last three lines here, for which $N = 12$ and $K = 3$.

# %%
print("results:", nn.conv1d(x, k, padding=1, stride=2).data[0, 0])
for padding, stride in [(0, 1), (1, 1), (1, 2)]:
    maps = nn.conv2d(zero, kernels, padding=padding, stride=stride)
    print(f"padding {padding}, stride {stride}: {maps.shape}")

# %% [markdown]
# ## Channels
#
# Two kernels gave two feature maps, and these are the channels of the output. The next layer should
# be able to combine them: a corner is an upright edge and a level edge in one place. So each of its
# kernels has a square of weights *for each channel that comes in*, and it adds all of the products
# into one sum. Then, like any neuron, it adds one bias and applies an activation.
#
# The layer `nn.Conv2d(n_in, n_out, size, "relu")` holds `n_out` such kernels. Its weights have the
# shape `(n_out, n_in, size, size)`, whatever the size of the page.
#
# **13d. Count by hand.** The layer `nn.Conv2d(3, 8, 5, stride=2, padding=1)` is given 10 colour
# pictures of 20 × 20 pixels. What is the shape of its output, as a tuple of four numbers? How many
# parameters has it, with the biases?

# %% Answer 13d
output_shape = ...
parameter_count = ...

# %%
with exercise("13d", output_shape, parameter_count):
    layer = nn.Conv2d(3, 8, 5, stride=2, padding=1, init="zeros")
    wanted = layer(np.zeros((10, 3, 20, 20))).shape
    expect(np.shape(output_shape) == (4,), "Give four numbers: rows, channels, height and width.")
    hint = "The rows stay as they were, and each kernel makes one channel."
    expect(tuple(output_shape[:2]) == wanted[:2], f"Look at your first two numbers. {hint}")
    hint = "Pad both ends, count the whole moves, and add the first window."
    expect(tuple(output_shape) == wanted, f"Look at your height and width. {hint}")
    hint = "Each kernel has a square for each channel that comes in, and one bias."
    expect_close("count", parameter_count, layer.weight.size + layer.bias.size, hint)

# %% [markdown]
# ## Pooling
#
# When a digit moves, its feature maps move with it. But the answer should not move at all. We need
# a step that keeps *whether* a feature was found, and forgets *where*.
#
# *Max pooling* cuts a map into squares and keeps the largest number of each. Any strip that is left
# over is dropped. It has no weights. To find its backward rule, take the four numbers 1, 5, 2 and
# 3. Nudge the 5, and the largest moves by just as much, so its slope is 1. Nudge any of the others,
# and the largest is still 5, so their slopes are 0. The whole gradient goes to the winner. Here the
# gradient that arrives is 10.

# %%
square = tg.Parameter([[[[1, 5], [2, 3]]]])
(10 * nn.max_pool2d(square, 2)).sum().backward()
print(square.grad[0, 0])

# %% [markdown]
# **13e. Back through both, by hand.** The kernel $[2, 1]$ slides along the signal
# $[1, 4, 2, 0, 3]$, with no padding and a stride of 1. The largest of the results is $m$, and
# $L = (m - 7)^2$. Work out the gradients of the kernel and of the signal, as lists of two and of
# five whole numbers.

# %% Answer 13e
kernel_gradient = ...
signal_gradient = ...

# %%
with exercise("13e", kernel_gradient, signal_gradient):
    line, weights = tg.Parameter([1, 4, 2, 0, 3]), tg.Parameter([2, 1])
    ((nn.conv1d(line[None, None], weights[None, None]).max() - 7) ** 2).backward()
    with no_autodiff():
        hint = "Find the slope of L at m. Only the winning result gets it: what was in its window?"
        expect_close("gradient of the kernel", kernel_gradient, weights.grad, hint, rtol=5e-3)
        hint = "Only the winning window gets anything. Which weight did each of its pixels meet?"
        expect_close("gradient of the signal", signal_gradient, line.grad, hint, rtol=5e-3)

# %% [markdown]
# ## A net that does not mind where
#
# Now we can answer the question. This net has 32 kernels of 5 × 5, so it makes 32 maps of 8 × 8.
# `nn.MaxPool2d(8)` keeps one number from each whole map: the kernel's best match, wherever that
# was. A plain layer turns those 32 numbers into ten logits. As before, it trains only on digits in
# the middle.


# %%
def sliding_net():
    return nn.Sequential(
        nn.Conv2d(1, 32, 5, "relu"),  # gives (rows, 32, 8, 8)
        nn.MaxPool2d(8),  # gives (rows, 32, 1, 1)
        nn.Flatten(),
        nn.Linear(32, 10),
    )


sliding = sliding_net()
learn(sliding, moved[0], epochs=6)
for by in range(3):
    print(f"Sliding net, moved by {by}: {accuracy(sliding, moved[by]):.0%}")

learned = sliding.layers[0].weight
tg.plot_images(learned).figure.savefig("13_kernels.svg")

# %% [markdown]
# It has never seen a moved digit, and it still reads most of them, where the plain net was lost.
# (It can lose some near the edge of the page, where not all of the windows round a digit fit.)
#
# The picture shows its kernels, which began as random numbers and were shaped by backprop. Each
# asks for ink where it is blue, and for none where it is orange. They are not as tidy as our edge
# finders, because nothing in the loss asks them to be.
#
# Was that a fair contest? We could have shown the plain net some moved digits. So let us scatter
# all of the digits at random, and train on those. `rng.integers(0, 5, shape)` draws whole numbers
# from 0 to 4, which we use for the corners.
#
# This time we stack two convolutions, as larger nets do. The second looks at 5 × 5 results of the
# first, and each of those saw 3 × 3 pixels. So it sees 7 × 7 pixels in all, which is most of a
# digit. Early layers find small parts, and later layers put them together.

# %%
scattered = on_pages(rng.integers(0, 5, (len(pictures), 2)))
stacked = nn.Sequential(
    nn.Conv2d(1, 8, 3, "relu"),  # gives (rows, 8, 10, 10)
    nn.Conv2d(8, 32, 5, "relu"),  # gives (rows, 32, 6, 6)
    nn.MaxPool2d(6),
    nn.Flatten(),
    nn.Linear(32, 10),
)
for name, net in [("plain", plain_net()), ("convolutional", stacked)]:
    size = sum(parameter.size for parameter in net.parameters())
    learn(net, scattered, epochs=8)
    score = accuracy(net, scattered)
    print(f"The {name} net has {size:,} parameters, and reads {score:.1%}")

# %% [markdown]
# The plain net does much better than before, but it must learn each digit at 25 places, from about
# five examples of each. The convolutional net wins with fewer parameters. What we knew about
# pictures is built into it, so it does not have to learn that from the data.
#
# ## Exercises
#
# **13f. Predict.** We shuffle the 144 pixels of every scattered page, in the same way for every
# page, both for training and for the test. We then train a new `plain_net()` and a new
# `sliding_net()`. Which of them reads far fewer digits than it would with no shuffle, by more than
# 25 in every 100?

# %% Answer 13f
guess = ...  # "plain", "sliding", "both" or "neither"

# %%
with exercise("13f", guess):
    choices = ["neither", "plain", "sliding", "both"]
    expect(guess in choices, 'Answer "plain", "sliding", "both" or "neither".')
    jumbled = scattered.reshape(-1, 144)[:, fresh.permutation(144)].reshape(scattered.shape)
    scores = []
    for make in (plain_net, sliding_net):
        for shown in (scattered, jumbled):
            print(f"Training net {len(scores) + 1} of 4")
            learn(trial := make(), shown, epochs=5)
            scores.append(accuracy(trial, shown))
    outcome = choices[int(scores[0] - scores[1] > 0.25) + 2 * int(scores[2] - scores[3] > 0.25)]
    expect(guess == outcome, "Which of the nets makes any use of which pixels are neighbours?")
    print("Plain: {:.0%}, then {:.0%}. Sliding: {:.0%}, then {:.0%}.".format(*scores))
    print("The plain net never knew which pixels were neighbours, so the order is nothing to it.")
    print("A kernel relies on that. It helps only when the data has such an order.")

# %% [markdown]
# **13g. Train a net.** The pages are now 16 × 16. Write `train(X, y)`, which builds a net, trains
# it and returns it. `X` has the shape `(1297, 1, 16, 16)`, and `y` holds the labels. The net must
# give ten logits for each page, and may have at most 3,000 parameters.
#
# Every digit in `X` is in the middle of its page. The check uses 500 other digits, moved by up to
# two pixels both across and down. Read at least 80% of them. Write your own loop or use `tg.fit`.
# About eight epochs are enough.


# %% Answer 13g
def train(X, y):
    raise NotImplementedError


# %%
with exercise("13g"):
    middle = on_pages([(4, 4)] * len(pictures), side=16)
    yours = train(middle[:-500].copy(), labels[:-500].copy())
    expect(isinstance(yours, nn.Module), "Return the net itself, such as an nn.Sequential.")
    count = sum(each.size for each in yours.parameters())
    expect(count <= 3000, f"Your net has {count:,} parameters. Which layer holds most of them?")
    yours.eval()
    expect(yours(middle[:2]).shape == (2, 10), "Your net should give ten logits for each page.")
    at_home = accuracy(yours, middle)
    away = accuracy(yours, on_pages(fresh.integers(2, 7, (len(pictures), 2)), side=16))
    print(f"It reads {at_home:.0%} in the middle, and {away:.0%} when they are moved.")
    hint = "How large are your maps, and does one square of the pooling cover each whole map?"
    if at_home - away < 0.25:
        hint += " If it does, try more kernels or epochs."
    expect(away >= 0.8, f"The target is 80%. {hint}")

# %% [markdown]
# ## What to remember
#
# - A convolution is a small neuron that slides. It uses the same weights at every place, so what it
#   learns in one place holds in all.
# - A weight's gradient is a sum over the places where it was used. The input's gradient is a copy
#   of the kernel for each result, added back onto its window.
# - Padding keeps the edges, and stride skips places. Each kernel reads every channel that comes in,
#   and makes one that goes out.
# - Max pooling keeps whether a feature was found, and forgets where. Its gradient goes to the
#   winner.
