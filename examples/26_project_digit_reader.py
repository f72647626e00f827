# %% [markdown]
# # 26. Project: a digit reader
#
# A sorting office reads the digits of postcodes by hand, and wants a machine to help. It has a set
# of neat, labelled digits. But its scanner is poor: a digit may be off centre, the ink may be
# faint, and there are specks on the page.
#
# It costs the office 1 penny to have a person read a digit. A digit that is read wrongly sends a
# letter astray, which costs 10 pence. **Your job is to build a reader that saves the office
# money.**
#
# You will work as you would on any real task. Start with a baseline, find out how it fails, improve
# the data and the model, look at the errors, and take the test once, at the end. You need the
# course as far as [lesson 13](13_convolution.py). Later stages use the results of earlier ones, so
# do them in order.
#
# ## What you are given
#
# The digits are those of [lesson 9](09_softmax.py) (Alpaydin and Kaynak, 1998; CC BY 4.0). We split
# them in three, as in [lesson 11](11_overfitting.py). Learn from the training rows, and compare
# your ideas on the validation rows. The last 347 digits are the test: leave them to the final
# check.
#
# `np.pad` adds a border of zeros, which puts each digit in the middle of a 10 × 10 page.
# `[:, None]` then adds an axis for its one channel.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)

pictures, labels = data.digits()
neat = np.pad(pictures, [(0, 0), (1, 1), (1, 1)])[:, None]
X_train, y_train = neat[:1100], labels[:1100]
X_valid, y_valid = neat[1100:1450], labels[1100:1450]
print("Training pages:", X_train.shape)

# %% [markdown]
# The office has measured its scanner, and `scan` copies what it does. It moves each digit by up to
# one pixel each way, fades it, and adds specks. (`np.roll` moves an array along, and what falls off
# one edge comes back at the other. Here that is only blank border. `rng.uniform` draws evenly from
# between two numbers, `np.clip` keeps each pixel from 0 to 1, and `np.vstack` joins sets of rows
# into one.) The picture has four neat pages, and their scans below them.


# %%
def scan(pages, rng=rng):
    """What the scanner makes of neat pages. It is different each time."""
    moves = rng.integers(-1, 2, (len(pages), 2))
    moved = [np.roll(pages[i], moves[i], axis=(1, 2)) for i in range(len(pages))]
    ink = rng.uniform(0.5, 1, (len(pages), 1, 1, 1))
    specks = rng.normal(0, 0.1, pages.shape)
    return np.clip(np.array(moved) * ink + specks, 0, 1)


before_and_after = np.vstack([X_train[:4], scan(X_train[:4])])
tg.plot_images(before_and_after).figure.savefig("26_scans.svg")

# %% [markdown]
# ## A baseline
#
# A score means little until you know what a very plain method gets. That method is called the
# **baseline**. It also tests your data and your scoring before there is a net to blame.
#
# **26a. The nearest average.** Work out the average page of each of the ten digits in `X`, whose
# labels are `y`. Read each of `pages` as the digit whose average is nearest, by the sum of the
# squared differences of the pixels. Return an array with one digit for each page. Both `X` and
# `pages` have the shape `(rows, 1, 10, 10)`, though their numbers of rows differ.
#
# `X[y == 3]` picks out the rows whose label is 3. `X.reshape(len(X), -1)` lays each page out as one
# line, which is easier to sum over. `argmin` is like `argmax`, but finds the smallest.


# %% Answer 26a
def nearest_average(X, y, pages):
    raise NotImplementedError


# %%
with exercise("26a"):
    rows = fresh.permutation(1100)[:900]
    members = np.eye(10)[y_train[rows]]
    centres = (members / members.sum(axis=0)).T @ X_train[rows].reshape(-1, 100)
    scores = []
    for shown in (X_valid, scan(np.vstack([X_valid] * 3), fresh)):
        yours = nearest_average(X_train[rows], y_train[rows], shown.copy())
        expect(np.shape(yours) == (len(shown),), "Return an array with one digit for each page.")
        wanted = (2 * shown.reshape(-1, 100) @ centres.T - (centres**2).sum(axis=1)).argmax(axis=1)
        hint = "Square each pixel's difference, add over the page, and take the smallest sum."
        expect(np.mean(yours == wanted) > 0.995, f"Some are not the nearest average. {hint}")
        scores.append(np.mean(np.reshape(yours, (-1, 350)) == y_valid))
    print("The baseline reads {:.0%} of the neat pages, and {:.0%} of the scans.".format(*scores))

# %% [markdown]
# Once that passes, you will see that the baseline reads over 80% of the neat pages, and under half
# of the scans. A score on neat pages would have badly misled the office. Always measure on the kind
# of data that the model will meet.
#
# **26b. Which digits get mixed up?** One score hides what goes wrong. A **confusion table** has a
# row for each true digit, and a column for each digit that was read. So `table[3, 8]` counts the 3s
# that were read as 8s, and the right answers lie on the diagonal. Return that table as a 10 × 10
# array, from two arrays of digits that have the same length.


# %% Answer 26b
def confusion(truth, guesses):
    raise NotImplementedError


# %%
with exercise("26b"):
    for count in (300, 6):
        actual, said = fresh.integers(0, 10, (2, count))
        wanted, yours = np.eye(10)[actual].T @ np.eye(10)[said], confusion(actual, said)
        hint = "Add 1 for every page, even when the same pair has come up before."
        if np.array_equal(yours, wanted.T):
            hint = "The true digit chooses the row, and the guess chooses the column."
        expect_close("table", yours, wanted, hint)

# %% [markdown]
# ## Better data
#
# A net that has seen only neat pages will also stumble on scans. We have no labelled scans, but we
# can make as many as we like, since scanning a digit does not change its label. Making new training
# rows by changing old ones is called **augmentation**. Here are twelve from one digit.

# %%
twelve = scan(X_train[[5] * 12])
tg.plot_images(twelve).figure.savefig("26_augmented.svg")

# %% [markdown]
# **26c. Find the bug.** `augment` should return `copies` different scans of each page, and a label
# for each scan, in any order. It runs, and its shapes are right. But a net that is trained on its
# rows learns next to nothing. Mend it. If you are stuck, draw a few of its pages with their labels,
# by `tg.plot_images(pages, labels)`. `np.repeat([1, 2], 2)` gives `[1, 1, 2, 2]`, and
# `np.concatenate([a, b])` joins arrays end to end.


# %% Answer 26c
def augment(X, y, copies):
    scans = np.vstack([scan(X) for _ in range(copies)])
    return scans, np.repeat(y, copies)


# %%
with exercise("26c"):
    # Each page is one block of ink, whose height tells us its label after any scan.
    kinds, count = fresh.permutation([0, 1] * 20), int(fresh.integers(3, 6))
    blocks = np.zeros((40, 1, 10, 10))
    blocks[kinds == 0, :, 4:5, 1:9], blocks[kinds == 1, :, 1:9, 1:9] = 1, 1
    made, named = augment(blocks, kinds, count)
    expect(np.shape(made) == (40 * count, 1, 10, 10), "Return `copies` scans of every page.")
    expect(np.shape(named) == (40 * count,), "Return one label for each scan, along one axis.")
    expect(len(np.unique(made, axis=0)) == 40 * count, "Scan each copy afresh, so that all differ.")
    hint = "Write out the order of the scans for three pages and two copies. Do the labels match?"
    is_tall = np.sum(made, axis=(1, 2, 3)) > 22
    expect(np.array_equal(named, is_tall), f"Some scans have another page's label. {hint}")

# %% [markdown]
# ## The net
#
# **26d. Train the reader.** Write `train(X, y)`. It is given the neat training pages and their
# labels, and returns a trained net. The net takes pages of the shape `(rows, 1, 10, 10)`, and gives
# ten logits for each. It must read **85%** of new scans of the validation digits.
#
# The design is yours, and both plain and convolutional nets can get there. The check keeps your net
# as `your_net`, for the later stages. You will want to try several ideas, so keep training short,
# and print your progress. About 20,000 scans in all are enough. If you fall short, change one thing
# at a time:
#
# - Score the net on scans of its own training digits too. If that is also low, it needs more
#   neurons or more steps.
# - If only the validation score is low, it needs more varied data. New scans at each epoch are
#   better than the same ones again.
# - If the score jumps about from run to run, lower the rate towards the end. You can set
#   `optimizer.lr` at any time.


# %% Answer 26d
def train(X, y):
    raise NotImplementedError


# %%
your_net = None
with exercise("26d"):
    yours = train(X_train.copy(), y_train.copy())
    expect(isinstance(yours, nn.Module), "Return the net itself, such as an nn.Sequential.")
    yours.eval()
    expect(yours(X_valid[:2]).shape == (2, 10), "Your net should give ten logits for each page.")
    your_net = yours
    on_neat = np.mean(yours(X_valid).data.argmax(axis=1) == y_valid)
    readings = [yours(scan(X_valid, fresh)).data.argmax(axis=1) for _ in range(3)]
    on_scans = np.mean(np.array(readings) == y_valid)
    print(f"Your net reads {on_neat:.0%} of the neat pages, and {on_scans:.0%} of the scans.")
    hint = "Try more scans, more epochs or a larger net."
    if on_neat - on_scans > 0.12:
        hint = "It does far better on neat pages. Has it been trained on scans?"
    expect(on_scans >= 0.85, f"The target is 85%. {hint}")

# %% [markdown]
# ## Look at the errors
#
# The errors that teach most are those of which the net was sure. They may show a wrong label, a
# kind of page that training lacked, or a digit that nobody could read.
#
# **26e. The surest mistakes.** `chances` has a row of ten chances for each page, and `truth` has
# the true digits. The net's guess is the digit with the largest chance, and that chance is how
# *sure* it is. Return the row numbers of all of the wrong guesses, with the surest first.
# `np.argsort(a)` gives the positions that would put `a` in rising order.
#
# Once your function is right, the check uses it on your net from 26d. It shows the net's confusion
# table, and its surest mistakes on the validation scans.


# %% Answer 26e
def surest_mistakes(chances, truth):
    raise NotImplementedError


# %%
with exercise("26e"):
    table = tg.softmax(2 * fresh.normal(size=(40, 10)))
    actual = np.where(np.arange(40) % 2, table.argmax(axis=1), fresh.integers(0, 10, 40))
    rows = surest_mistakes(table.copy(), actual.copy())
    expect(np.ndim(rows) == 1, "Return a list or an array of row numbers.")
    wanted = [row for row in range(40) if table[row, actual[row]] < table[row].max()]
    hint = "Give their numbers in the whole of `chances`."
    expect(sorted(rows) == wanted, f"These are not the rows with a wrong guess. {hint}")
    hint = "Sort by the chance of the guess, with the largest first."
    sure = table.max(axis=1)[list(rows)]
    expect((np.diff(sure) <= 0).all(), f"The order is not right. {hint}")

    expect(your_net is not None, "Your function is right, but it has no net to look at. Do 26d.")
    shown = scan(X_valid, fresh)
    table = tg.softmax(your_net(shown).data)
    said = table.argmax(axis=1)
    print("A row for each true digit, and a column for each guess:")
    print(confusion(y_valid, said))
    sure, right = table.max(axis=1), said == y_valid
    if rows := list(surest_mistakes(table, y_valid))[:12]:
        print(
            f"It is {sure[right].mean():.0%} sure when right, {sure[~right].mean():.0%} when wrong."
        )
        names = [f"{y_valid[row]} as {said[row]}" for row in rows]
        tg.plot_images(shown[rows], names).figure.savefig("26_mistakes.svg")

# %% [markdown]
# Could you have read those? Find the largest number off the diagonal of the table, and ask what
# those two digits have in common. If that gives you an idea, go back to 26d and try it.
#
# ## Know when to ask
#
# A reader that gets 90% right is wrong once in ten, at 10 pence a time. That is a penny a digit, so
# it saves nothing at all. But the net is less sure when it is wrong, and we can use that: it can
# pass its doubtful pages to a person.
#
# Suppose that the net's chances are honest. Then of 100 pages on which it is 70% sure, it gets
# about 30 wrong. Answering them all costs 300 pence, and asking costs 100, so it should ask. Of 100
# pages on which it is 98% sure, it gets about 2 wrong. That costs 20 pence, so it should answer.
# Somewhere between the two, the costs are equal.
#
# **26f. Answer or ask.** Asking costs 1, and a wrong answer costs `penalty`, which is above 1. For
# each row of `chances`, choose whichever is cheaper on average. Return an array that holds the
# net's guess where it should answer, and $-1$ where it should ask. `np.where(condition, a, b)`
# takes from `a` where the condition holds, and from `b` elsewhere.


# %% Answer 26f
def decide(chances, penalty):
    raise NotImplementedError


# %%
with exercise("26f"):
    for fine in (10, fresh.uniform(2, 5), fresh.uniform(20, 50)):
        table = tg.softmax(5 * fresh.normal(size=(500, 10)))
        prices = np.column_stack([np.ones(500), table @ (fine * (1 - np.eye(10)))])
        wanted, yours = prices.argmin(axis=1) - 1, decide(table.copy(), fine)
        expect(np.shape(yours) == (500,), "Return one number for each row of chances.")
        asks, should = np.sum(np.equal(yours, -1)), np.sum(wanted == -1)
        expect(
            asks == should,
            f"With a penalty of {fine:.3g}, you ask too {'often' if asks > should else 'seldom'}. "
            "What is the chance that the guess is wrong, and what does that cost on average?",
        )
        expect(np.array_equal(yours, wanted), "Where you answer, give the likeliest digit.")

# %% [markdown]
# ## The test
#
# The test has only 347 digits, and another 347 would give a somewhat different cost. So the office
# should be told how far to trust your figure.
#
# Say that the costs of single pages have a spread, or standard deviation, of $\sigma$. If the pages
# are independent, their variances add, as in [lesson 12](12_deep_nets.py). So the total of $n$
# costs has a variance of $n \sigma^2$, and a spread of $\sqrt{n} \, \sigma$. The mean is the total
# divided by $n$, so its spread is
#
# $$
# \frac{\sqrt{n} \, \sigma}{n} = \frac{\sigma}{\sqrt{n}}
# $$
#
# This is called the **standard error**. As a rule of thumb, which we take on trust, the mean of a
# test is within two standard errors of the long-run cost about 19 times in 20. Our digits come from
# only a few writers, so for new handwriting the doubt is larger than that.
#
# **26g. The bill.** `decisions` is what `decide` returns, and `truth` has the true digits. A page
# costs 0 if it is read rightly, 1 if it is passed to a person, and `penalty` if it is read wrongly.
# Return a pair: the mean cost of a page, and its standard error.
#
# The check then runs your whole reader, with the net that 26d last checked, on scans of the test
# digits. It must cost **less than a penny a digit**. If it does not, go back to 26d and work on the
# validation digits. Each time that you change something because of the test, the test becomes a
# little less of one.


# %% Answer 26g
def bill(decisions, truth, penalty):
    raise NotImplementedError


# %%
with exercise("26g"):
    fine, actual = fresh.uniform(5, 20), fresh.integers(0, 10, 400)
    fates = fresh.choice(3, 400, p=[0.6, 0.25, 0.15])
    said = np.choose(fates, [actual, -1, (actual + 1) % 10])
    paid, yours = np.array([0, 1, fine])[fates], bill(said, actual, fine)
    expect(np.shape(yours) == (2,), "Return two numbers: the mean, and its standard error.")
    hint = "A page that is passed to a person costs 1, and is not also a wrong answer."
    expect_close("mean cost", yours[0], paid.mean(), hint, rtol=5e-3)
    hint = "Start from the spread of the pages' costs. How many pages are there?"
    expect_close("standard error", yours[1], paid.std() / 20, hint, rtol=5e-3)

    expect(your_net is not None, "Your function is right, but it has no net to test. Do 26d.")
    table, actual = tg.softmax(your_net(scan(neat[1450:], fresh)).data), labels[1450:]
    said = np.asarray(decide(table, 10))
    print(f"Never asking would cost {bill(table.argmax(axis=1), actual, 10)[0]:.2f} pence a digit.")
    cost, doubt = bill(said, actual, 10)
    print(f"Your reader asks about {np.mean(said == -1):.0%} of the pages.")
    print(f"It costs {cost:.2f} pence a digit, give or take {2 * doubt:.2f}.")
    hint = "A net that is sure of its mistakes has overfitted. Try more scans, or weight decay."
    expect(cost < 1, f"That is no cheaper than a person. {hint}")

# %% [markdown]
# ## Going further
#
# Nothing marks these.
#
# - Train three nets, and average their chances. Does the bill fall?
# - We supposed that the net's chances are honest. Of the validation scans on which it is between
#   80% and 95% sure, how many does it get right?
# - Give your reader a blank page, or a page of specks. Does it ask? What could you add to its
#   training so that it would?
#
# ## What to remember
#
# - Begin with a baseline, and measure on the kind of data that the model will meet.
# - Better data often gains more than a better net. Look at your rows with their labels before you
#   train on them.
# - Look at the errors, and not only at their number.
# - A model's chances let it ask for help. What mistakes cost decides when it should.
# - Take the test last, and report how far its result can be trusted.
