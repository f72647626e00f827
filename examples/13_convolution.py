# %% [markdown]
# # 13. Convolution: the same weights at every place
#
# A stroke is a stroke wherever it is in a picture. But a plain layer has its own weights for each
# pixel, so it must learn the stroke again at each place. A convolution is one small neuron that
# slides over the whole picture. Its weights are called a kernel. The data is the handwritten digits
# of lesson 9 (Alpaydin and Kaynak, 1998; CC BY 4.0).

# %%
import matplotlib.pyplot as plt
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect_close, no_autodiff

pictures, labels = data.digits()
pictures = pictures[:, None]  # (rows, channels, height, width): grey is one channel


def show(images, titles, file):
    figure, axes = plt.subplots(1, len(images), figsize=(1.5 * len(images), 1.8), layout="tight")
    for ax, image, title in zip(axes, images, titles, strict=True):
        ax.imshow(image, cmap="RdBu_r" if image.min() < 0 else "gray_r")
        ax.set(title=title, xticks=[], yticks=[])
    figure.savefig(file)


# %% [markdown]
# This kernel takes what is on its left from what is on its right. So it gives a positive number
# (red) where ink begins, and a negative one (blue) where it ends.

# %%
kernel = np.array([[-1, 0, 1], [-1, 0, 1], [-1, 0, 1]]) / 3
edges = nn.conv2d(pictures[1:2], kernel[None, None], padding="same")
show([pictures[1, 0], kernel, edges[0, 0]], ["picture", "kernel", "result"], "13_edges.png")

# %% [markdown]
# A net learns its kernels. Backprop needs nothing new for that: each weight is used at many places,
# so its gradient is the sum of a share from each, as in lesson 1.
#
# To see what the sharing buys, put each digit at a random place on a larger page. The convolutional
# net ends by taking each kernel's largest result, wherever on the page that was.

# %%
rng = np.random.default_rng(0)
pages = np.zeros((len(pictures), 1, 12, 12), np.float32)
for page, picture in zip(pages, pictures, strict=True):
    top, left = rng.integers(0, 5, 2)
    page[:, top : top + 8, left : left + 8] = picture

tg.seed(0)
plain = nn.Sequential(nn.Flatten(), nn.MLP([144, 64, 10]))
sliding = nn.Sequential(
    nn.Conv2d(1, 8, 3, "relu"),  # 8 kernels, each with 10 × 10 results
    nn.Conv2d(8, 32, 5, "relu"),  # 32 kernels that combine those, each with 6 × 6 results
    nn.MaxPool2d(6),
    nn.Flatten(),
    nn.Linear(32, 10),
)

for name, net in [("plain", plain), ("convolutional", sliding)]:
    history = tg.fit(net, pages[:-500], labels[:-500], epochs=10, batch_size=32)
    guesses = history.predict(pages[-500:]).argmax(axis=1)
    size = sum(parameter.size for parameter in net.parameters())
    print(f"The {name} net has {size:,} weights, and reads {np.mean(guesses == labels[-500:]):.1%}")

# %% [markdown]
# Always look at the mistakes. Would you have done better?

# %%
wrong = np.flatnonzero(guesses != labels[-500:])[:6]
titles = [f"{labels[-500:][row]}, read as {guesses[row]}" for row in wrong]
show(pages[-500:][wrong, 0], titles, "13_mistakes.png")

# %% [markdown]
# ## Exercises
#
# **13a.** Write a convolution along one axis, in NumPy. Slide `kernel` along `signal`, and return
# the weighted sum at each place where the whole kernel fits.


# %% Answer 13a
def slide(signal, kernel):
    raise NotImplementedError


# %%
with exercise("13a"):
    signal = np.array([1.0, 4, 2, 8, 5])
    hint = "The first result uses the start of the signal, and the kernel is not flipped."
    expect_close("result", slide(signal, np.array([-1.0, 1])), [3, -2, 6, -3], hint)
    expect_close(
        "result for a longer kernel", slide(signal, np.array([1.0, 0, 2])), [5, 20, 12], hint
    )

# %% [markdown]
# **13b.** Now go backward. `upstream` is the gradient of each of those results. Return the gradient
# of the kernel. It turns out to be very short.


# %% Answer 13b
def gradient_of_kernel(signal, upstream):
    raise NotImplementedError


# %%
with exercise("13b"):
    signal, upstream, weights = rng.normal(size=7), rng.normal(size=5), tg.Parameter(np.ones(3))
    nn.conv1d(signal[None, None], weights[None, None])[0, 0].backward(upstream)
    hint = "Which numbers of the signal did the first weight meet?"
    with no_autodiff():
        expect_close("gradient", gradient_of_kernel(signal, upstream), weights.grad, hint)
