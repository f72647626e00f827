# %% [markdown]
# # 5. Chances, and who survived the Titanic
#
# The Titanic sank in April 1912. Of the 2,201 people in our records (Dawson, 1995), 711 survived.
# **Given someone's ticket, sex and age, what was their chance?**
#
# Until now the target has been an amount. This time it is one of two outcomes, with 1 for
# "survived" and 0 for "died". Such outcomes are called **classes**, which has nothing to do with
# the ship's tickets, and to predict them is **classification**.
#
# Each person is a row of five 0/1 columns, made as in [lesson 4](04_house_prices.py): second class,
# third class, crew, male and child. A woman in first class has all zeros.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

people, survived = tg.data.titanic()
print("columns:", tg.data.TITANIC_FEATURES)
print("shape:", people.shape)
print("a man in third class:", people[500])
print(f"{survived.sum():.0f} survived, which is {survived.mean():.1%}")

# %% [markdown]
# A chance, or probability, is a number from 0 to 1, and so are our targets. So why not train the
# neuron that we have, with the mean squared error, and read its prediction as a chance? Columns of
# 0s and 1s are of a good size already, so we do not standardise them.

# %%
weights, bias = np.zeros(5), 0.0
for _ in range(1000):
    error = people @ weights + bias - survived
    weights -= 0.3 * 2 / len(people) * (people.T @ error)
    bias -= 0.3 * 2 * error.mean()

girl = np.array([0, 0, 0, 0, 1])
print(f"A girl in first class has a chance of {girl @ weights + bias:.0%}")

# %% [markdown]
# There is no such chance as 107%. A woman in first class was already very likely to live, and the
# neuron adds a fixed amount for being a child. It knows nothing of the ceiling at 1, or the floor
# at 0.
#
# ## From any number to a chance
#
# We need a way to state a chance that has no ceiling and no floor. Gamblers have half of the
# answer. The **odds** are the chance $p$ that a thing happens, divided by the chance that it does
# not. A chance of 75% is odds of 3 to 1, or just 3. Odds can be as large as you like, though never
# negative.
#
# Their logarithm can be any number at all. It is called the **log-odds**, or **logit**, and we
# write it as $z$. In this course $\log$ is always the natural logarithm, as `np.log` is.
#
# $$
# z = \log \frac{p}{1 - p}
# $$
#
# | Chance $p$ | Odds | Logit $z$ |
# |---|---|---|
# | 1% | 1/99 | -4.6 |
# | 10% | 1/9 | -2.2 |
# | 50% | 1 | 0 |
# | 75% | 3 | 1.1 |
# | 99% | 99 | 4.6 |
#
# So let the neuron predict the logit, $z = Xw + b$, where it can do no harm. To get the chance
# back, undo the logarithm and solve for $p$:
#
# $$
# \begin{aligned}
# e^z &= \frac{p}{1 - p} \\[6pt]
# e^z &= p\,(1 + e^z) \\
# p &= \frac{e^z}{1 + e^z} = \frac{1}{1 + e^{-z}}
# \end{aligned}
# $$
#
# Here $e$ is not an error but the number 2.718…, and `np.exp(z)` is $e^z$. This function from $z$
# to $p$ is the **sigmoid**, written $\sigma(z)$.
#
# Backprop will need its local slope. It is $(1 + e^{-z})^{-1}$, so by the chain rule
#
# $$
# \begin{aligned}
# \frac{\partial p}{\partial z} &= \frac{e^{-z}}{(1 + e^{-z})^2} \\[6pt]
# &= \frac{1}{1 + e^{-z}} \cdot \frac{e^{-z}}{1 + e^{-z}} \\[6pt]
# &= p\,(1 - p)
# \end{aligned}
# $$
#
# At a chance of 75%, that is $0.75 \cdot 0.25 = 0.1875$. Let us check it with `tg.sigmoid`, which
# works on tensors and on plain arrays, and draw both curves.

# %%
z = tg.Value(np.log(3))
p = tg.sigmoid(z)
p.backward()
print(f"Odds of 3 are a chance of {p:.0%}, and the slope is {z.grad:.4f}")

z = np.linspace(-7, 7, 200)
p = tg.sigmoid(z)
picture = tg.plot_points(
    {
        "the sigmoid, p": np.column_stack([z, p]),
        "its slope, p(1 - p)": np.column_stack([z, p * (1 - p)]),
    }
)
picture.set_title("The sigmoid and its slope")
picture.set_xlabel("logit z")
picture.set_ylabel("chance, or slope")
picture.figure.savefig("05_sigmoid.svg")

# %% [markdown]
# The sigmoid squeezes every number into the gap between 0 and 1. Its slope is greatest in the
# middle, where it is 0.25. At both ends the curve is almost flat, and we say that the sigmoid is
# **saturated**. That is about to matter.
#
# ## A loss for chances
#
# How should we score a forecast such as "80%"? Ask what chance it gave to **what really happened**.
# That is $p$ for someone who survived, and $1 - p$ for someone who died. Take three people.
#
# | Our $p$ | Outcome | Chance of that | Minus its log |
# |---|---|---|---|
# | 0.8 | survived | 0.8 | 0.22 |
# | 0.3 | died | 0.7 | 0.36 |
# | 0.1 | survived | 0.1 | 2.30 |
#
# If their fates are independent, the chance that we gave to all three is the product,
# $0.8 \cdot 0.7 \cdot 0.1 = 0.056$. A good model makes that product large. But with 2,201 factors
# it would be too small for a computer to hold. So we take its logarithm, which turns the product
# into a sum. We change the sign, so that lower is better, and take the mean:
# $(0.22 + 0.36 + 2.30)/3 = 0.96$.
#
# This loss is the **cross-entropy**. For one person,
#
# $$
# L = \begin{cases}
# -\log p & \text{if } y = 1 \\
# -\log (1 - p) & \text{if } y = 0
# \end{cases}
# $$
#
# To be sure and right costs nearly nothing. To say 50% costs $\log 2$, or 0.69, whatever happens.
# To be sure and wrong costs more and more, without limit.
#
# **5a. Write the loss.** Write `cross_entropy(chance, survived)` in NumPy. The array `chance` has
# each person's chance of surviving, and `survived` has a 1 or a 0 for each. Return the mean loss
# over the people. `np.where(mask, a, b)` may help: it takes each element from `a` where the mask is
# `True`, and from `b` elsewhere.


# %% Answer 5a
def cross_entropy(chance, survived):
    raise NotImplementedError


# %%
with exercise("5a"):
    forecast, fate = fresh.uniform(0.2, 0.95, len(people)), fresh.permutation(survived)
    right = tg.nn.binary_cross_entropy(tg.Tensor(forecast), fate)
    hint = "Take the mean of minus the logs. For someone who died, what chance did we give to that?"
    expect_close("loss", cross_entropy(forecast, fate), right, hint)

# %% [markdown]
# ## The gradient: chance minus outcome
#
# Walk back from one person's loss to their logit. The slope of $\log p$ is $1/p$. So for someone
# who survived,
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial z} &= -\frac{1}{p} \cdot p\,(1 - p) \\[6pt]
# &= p - 1
# \end{aligned}
# $$
#
# For someone who died, the two minus signs in $-\log(1 - p)$ cancel:
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial z} &= \frac{1}{1 - p} \cdot p\,(1 - p) \\[6pt]
# &= p - 0
# \end{aligned}
# $$
#
# Both say the same short thing.
#
# $$
# \frac{\partial L}{\partial z} = p - y
# $$
#
# It is the prediction minus the target, our old error. From $z$ back to the weights, the way is the
# same as in [lesson 4](04_house_prices.py). With the mean over $n$ people,
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial w} &= \frac{1}{n} X^\top (p - y) \\[6pt]
# \frac{\partial L}{\partial b} &= \frac{1}{n} \sum_i (p_i - y_i)
# \end{aligned}
# $$
#
# The library has this loss as `tg.nn.binary_cross_entropy`, where "binary" means that there are two
# classes. Here is its graph for the three people in the table. The box `log_loss` holds each
# person's loss. Put $y = 1$ or $y = 0$ in the rule above that box, and you get our two slopes,
# $-1/p$ and $1/(1 - p)$.

# %%
z = tg.Parameter(np.log([0.8 / 0.2, 0.3 / 0.7, 0.1 / 0.9]), name="z")
y = np.array([1, 0, 1])
p = tg.sigmoid(z).named("p")
loss = tg.nn.binary_cross_entropy(p, y)
loss.backward()

print(f"The loss is {loss:.2f}")
print("3 times the gradient:", 3 * z.grad)
print("p - y:", p.data - y)
tg.draw(loss, "05_graph.svg")

# %% [markdown]
# Apart from the mean's factor of one third, the gradient of `z` is $p - y$. The third person, about
# whom we were most wrong, pulls hardest.
#
# ## Why not squares?
#
# We could have kept the sigmoid, and used $(p - y)^2$ as the loss. Its gradient at the logit would
# be
#
# $$
# 2\,(p - y) \cdot p\,(1 - p)
# $$
#
# This time nothing cancels the sigmoid's slope. Suppose that we gave a survivor a logit of -6,
# which is a chance of 0.0025. We could hardly be more wrong, yet the gradient is only -0.005. With
# cross-entropy it is -0.9975. Let us start there, and descend on the logit with each loss, at a
# rate of 1.


# %%
def squares(p, y):
    return ((p - y) ** 2).mean()


rivals = {"squares": squares, "cross-entropy": tg.nn.binary_cross_entropy}
for name, loss_of in rivals.items():
    z, steps = tg.Parameter([-6.0]), 0
    while z.item() < 0:
        z.grad = 0
        loss_of(tg.sigmoid(z), np.array([1])).backward()
        z.data -= 1 * z.grad
        steps += 1
    print(f"With {name}, {steps} steps bring the chance up to 50%")

# %% [markdown]
# Squares take over 200 steps, and cross-entropy takes 7. With squares, a neuron that is sure and
# wrong is saturated, and barely hears that it is wrong. The logarithm undoes just that flatness.
#
# ## Train it
#
# The loop is the one that you know. We start from zeros, and take 1,500 steps at a rate of 4. That
# sounds large, but the sigmoid's slope is at most 0.25, which keeps the curvature low. This model
# is known as **logistic regression**.

# %%
w = tg.Parameter(np.zeros(5), name="w")
b = tg.Parameter(0, name="b")
losses = []
for _ in range(1500):
    loss = tg.nn.binary_cross_entropy(tg.sigmoid(people @ w + b), survived)
    w.grad = b.grad = 0
    loss.backward()
    w.data -= 4 * w.grad
    b.data -= 4 * b.grad
    losses.append(loss.item())

print(f"The loss fell from {losses[0]:.4f} to {losses[-1]:.4f}")
print("The gradient of w:", tg.explain(loss, w).formula)
picture = tg.plot_loss(losses[:100])
picture.set_xlabel("step")
picture.figure.savefig("05_loss.svg")

# %% [markdown]
# The loss starts at 0.69, since zeros give everyone 50%. The picture shows the first 100 steps,
# which do nearly all of the work. And the engine has found our formula for the gradient.
#
# What do the weights mean? A weight is added to the log of the odds, so it **multiplies the odds**
# by $e^w$.

# %%
for j, name in enumerate(tg.data.TITANIC_FEATURES):
    print(f"{name:>5}: weight {w.data[j]:7.4f}, odds times {np.exp(w.data[j]):.2f}")
print(f"A woman in first class: {tg.sigmoid(b.data):.0%}")
print(f"A girl in first class: {tg.sigmoid(girl @ w.data + b.data):.0%}")

# %% [markdown]
# With all else the same, the neuron gives a male about a tenth of a female's odds, and third class
# about a sixth of first class's. Being a child nearly triples the odds. That lifts the girl from
# 89% to 96%, and nothing could lift her past 100%.
#
# **5b. A feature of your own.** The neuron gives women and girls in third class a chance of about
# 60%, but only 46% of them survived. It can only add up the effects of class and of sex, and cannot
# say that the two together were special. Help it: make `new_column`, an array that is 1 for the
# women and girls in third class, and 0 for everyone else. The first line unpacks the five columns,
# which are the rows of the transpose. Python's `and` does not work on arrays, but arithmetic on 0s
# and 1s can do its job.

# %% Answer 5b
second, third, crew, male, child = people.T
new_column = ...

# %%
with exercise("5b", new_column):
    expect(np.shape(new_column) == (2201,), "Give one number for each of the 2,201 people.")
    theirs = (people[:, [1, 3]] == [1, 0]).all(axis=1)
    expect(
        np.array_equal(new_column, theirs),
        f"There were 196 of them, and your column adds up to {np.sum(new_column):g}. "
        "It must be 1 only where third is 1 and male is 0. When is a product 1?",
    )
    wider, fitted = np.column_stack([people, new_column, np.ones(2201)]), np.zeros(7)
    for _ in range(1500):
        fitted -= 4 * wider.T @ (tg.sigmoid(wider @ fitted) - survived) / 2201
    better = tg.sigmoid(wider @ fitted)
    print(f"The chance for them was {tg.sigmoid(people @ w.data + b.data)[theirs].mean():.0%}.")
    print(f"With your column it is {better[theirs].mean():.0%}, and the loss falls on to", end=" ")
    print(f"{tg.nn.binary_cross_entropy(tg.Tensor(better), survived):.4f}")

# %% [markdown]
# You had to think of that column yourself. In [lesson 6](06_xor.py), a net learns to make such
# features on its own.
#
# ## How good is it?
#
# To turn a chance into a verdict, we pick a **threshold**, and say "survived" above it. The share
# of verdicts that are right is the **accuracy**. We cannot train on accuracy, since a tiny nudge
# changes no verdict, and so its gradient is 0. But it is easy to understand, and easy to be fooled
# by.

# %%
chance = tg.sigmoid(people @ w.data + b.data)
for threshold in [1, 0.5, 0.21]:
    verdict = chance > threshold
    accuracy = np.mean(verdict == survived)
    found = verdict[survived == 1].mean()
    print(f"Threshold {threshold}: right for {accuracy:.1%}, finds {found:.1%} of survivors")

# %% [markdown]
# A threshold of 1 says that everybody died. That takes no skill, and is right for 67.7%, because
# the classes are **skewed**: one is much more common than the other. Our neuron's 78% must be
# judged against that **baseline**, and not against 50%. For a disease that one person in a thousand
# has, "nobody is ill" scores 99.9%.
#
# So ask also how many of the rarer class are found. At a threshold of 0.5, we find only about half
# of the survivors. A lower threshold finds more of them, but raises more false alarms. Which is
# better depends on what each kind of mistake costs, and the data cannot tell you that.
#
# ## Exercises
#
# **5c. Predict.** Take away all the features, so that the neuron has only its bias, and gives
# everyone the same chance. Train it with cross-entropy. About a third of the people survived. Does
# that chance end near zero, a third, or a half?

# %% Answer 5c
guess = ...  # "zero", "third" or "half"

# %%
with exercise("5c", guess):
    lone_bias = 0.0
    for _ in range(100):
        lone_bias -= 4 * np.mean(tg.sigmoid(lone_bias) - survived)
    places = {"zero": 0, "third": 1 / 3, "half": 1 / 2}
    seen = min(places, key=lambda word: abs(places[word] - tg.sigmoid(lone_bias)))
    expect(guess in list(places), "Choose one of the three words, in quotes.")
    expect(guess == seen, "Descent stops where the gradient is 0. When is the mean of p - y zero?")
    print(f"The chance ends at {tg.sigmoid(lone_bias):.1%}, the very share that survived.")
    print("Cross-entropy is lowest when the chances are honest.")

# %% [markdown]
# **5d. One person, on paper.** A neuron has $w = (1, -2)$ and $b = 0.5$. It sees one person, with
# the features $x = (3, 1)$, who died. Work out the chance that it gave them of surviving, and the
# gradient of the cross-entropy for the two weights, as a list. Use a calculator or `np.exp`, and
# give three significant figures.

# %% Answer 5d
their_chance = ...
w_gradient = ...

# %%
with exercise("5d", their_chance, w_gradient):
    pair = tg.Parameter([1, -2])
    forecast = tg.sigmoid(np.array([[3, 1]]) @ pair + 0.5)
    tg.nn.binary_cross_entropy(forecast, np.zeros(1)).backward()
    with no_autodiff():
        hint = "The logit is the dot product plus the bias. Put that through the sigmoid."
        expect_close("chance", their_chance, forecast.item(), hint, rtol=5e-3)
        hint = "The gradient at the logit is p - y, and y is 0. Each weight multiplies its input."
        expect_close("gradient", w_gradient, pair.grad, hint, rtol=5e-3)

# %% [markdown]
# **5e. Find the bug.** `will_survive(X, w, b)` should return a mask that is `True` for each row
# whose chance is over 50%. It misses some people who had a chance of 55% or 60%. Mend it.


# %% Answer 5e
def will_survive(X, w, b):
    return X @ w + b > 0.5


# %%
with exercise("5e"):
    logits, pair = fresh.permutation(np.linspace(-2, 2, 40)), fresh.uniform(1, 2, 2)
    rows = fresh.normal(size=(40, 2))
    rows[:, 1] = (logits - 1 - rows[:, 0] * pair[0]) / pair[1]
    hint = "Is X @ w + b a chance, or a logit? Which logit is a chance of 50%?"
    expect_close("mask", will_survive(rows, pair, 1.0), tg.sigmoid(logits) > 0.5, hint)

# %% [markdown]
# **5f. Train without the engine.** Write `train(X, y)`, which does logistic regression with NumPy
# and the gradients that we derived. You may use `tg.sigmoid`, but not `.backward()`. Return `w, b`:
# an array with a weight for each column of `X`, and a number.
#
# The check gives you three quarters of the Titanic's people, with the columns in a new order. On
# the held-out quarter, your cross-entropy must be under 0.52. A neuron that ignores the features
# gets 0.63.


# %% Answer 5f
def train(X, y):
    raise NotImplementedError


# %%
with exercise("5f"):
    rows, held_out = people[:, fresh.permutation(5)], np.arange(2201) % 4 == fresh.integers(4)
    with no_autodiff():
        given = train(rows[~held_out], survived[~held_out])
    expect(given is not None and len(given) == 2, "Return two things: w, b.")
    expect(np.shape(given[0]) == (5,), "w should have the shape (5,), a weight for each column.")
    logits = tg.Tensor(rows[held_out]) @ given[0] + given[1]
    score = tg.nn.binary_cross_entropy_with_logits(logits, survived[held_out]).item()
    expect(
        score < 0.52,
        f"The held-out loss is {score:.3f}. The error is the chance less the outcome. Did you "
        "divide by n, and train the bias too? If the loss is still falling, take more steps.",
    )
    print(f"The held-out loss is {score:.3f}")

# %% [markdown]
# ## What to remember
#
# - To predict a chance, let the neuron give a logit, and put that through the sigmoid. The
#   sigmoid's slope is $p(1 - p)$.
# - Cross-entropy is minus the log of the chance that we gave to what happened.
# - Its gradient at the logit is $p - y$. With squares, a neuron that is sure and wrong hardly
#   learns.
# - With skewed classes, compare accuracy with always guessing the common class, and ask how many of
#   the rare class you find.
