# %% [markdown]
# # 7. Ten classes: reading digits
#
# To a net, a picture is a row of numbers, one for each pixel. With ten classes it has ten outputs,
# and softmax turns them into chances that add up to 1.
#
# The pictures are generated: digits in the fonts that Matplotlib ships, tilted, moved and smudged.

# %%
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw, ImageFont

import tinygrad_edu as tg

rng = np.random.default_rng(0)
folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
names = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSerif", "DejaVuSerif-Italic", "STIXGeneralBol")
fonts = [ImageFont.truetype(folder / f"{name}.ttf", size) for name in names for size in (36, 44)]


def picture_of(digit):
    canvas = Image.new("L", (48, 48))
    place, font = tuple(24 + rng.uniform(-3, 3, 2)), fonts[rng.integers(len(fonts))]
    ImageDraw.Draw(canvas).text(place, str(digit), fill=255, font=font, anchor="mm")
    pixels = np.asarray(canvas.rotate(rng.uniform(-20, 20)).reduce(4)) / 255
    return pixels.ravel() + rng.normal(0, 0.1, 12 * 12)


labels = rng.integers(0, 10, 4000)
pictures = np.array([picture_of(digit) for digit in labels])

# %% [markdown]
# Three things are new in the training. Each step looks at only a small batch of rows. Some rows are
# held out, to stop training when the net begins to memorise. And others are never touched until the
# final test.

# %%
tg.seed(0)
train, test = slice(3000), slice(3000, None)
for name, sizes in [("One layer", [144, 10]), ("A hidden layer", [144, 64, 10])]:
    net = tg.nn.MLP(sizes)
    history = tg.fit(net, pictures[train], labels[train], batch_size=64, validation=0.15)
    guesses = net(pictures[test]).data.argmax(axis=1)
    print(f"{name} reads {np.mean(guesses == labels[test]):.1%} of the test pictures.")

tg.plot_loss(history).figure.savefig("07_loss.png")

# %% [markdown]
# Always look at the mistakes.

# %%
figure, axes = plt.subplots(1, 8, figsize=(10, 1.8), subplot_kw={"xticks": [], "yticks": []})
for ax, row in zip(axes, np.flatnonzero(guesses != labels[test]), strict=False):
    ax.imshow(pictures[test][row].reshape(12, 12), cmap="gray_r")
    ax.set_title(f"{labels[test][row]}, read as {guesses[row]}", fontsize=9)
figure.savefig("07_mistakes.png")

# %% [markdown]
# **Try it.** Train on 200 pictures with `early_stopping=False`, and print `tg.diagnose(history)`.
