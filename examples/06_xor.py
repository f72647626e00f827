# %% [markdown]
# # 6. XOR, and the hidden layer
#
# A staircase has a switch at the bottom and a switch at the top. Flip either one, and the light
# changes. So the light is on when exactly one switch is on. This rule is called **XOR**, for
# "exclusive or".
#
# | Switch $x_0$ | Switch $x_1$ | Light $y$ |
# |---|---|---|
# | 0 | 0 | 0 |
# | 0 | 1 | 1 |
# | 1 | 0 | 1 |
# | 1 | 1 | 0 |
#
# In [lesson 5](05_titanic.py) one neuron learned from 2,201 rows. Can it learn these four? We draw
# each row as a point, marked by its target.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh

SEED = 0
tg.seed(SEED)  # fixes the library's own random numbers
rng = np.random.default_rng(SEED)

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
y = np.array([0, 1, 1, 0])
picture = tg.plot_points(X, y)
picture.set_xlabel("switch x0")
picture.set_ylabel("switch x1")
picture.figure.savefig("06_xor.svg")

# %% [markdown]
# ## One neuron fails
#
# We shall train several models, so we put the loop in a function. A model here is any function that
# takes `X` and gives a logit $z$ for each row. The sigmoid turns that into a chance.
#
# `nn` is short for `tg.nn`, the part of the library that is for nets. Its
# `binary_cross_entropy_with_logits(z, y)` does two steps of lesson 5 in one call. It applies the
# sigmoid to `z`, and returns the mean cross-entropy.


# %%
def learn_xor(model, parameters, rate=0.3, steps=500):
    for _ in range(steps):
        loss = nn.binary_cross_entropy_with_logits(model(X), y)
        for parameter in parameters:
            parameter.grad = 0
        loss.backward()
        for parameter in parameters:
            parameter.data -= rate * parameter.grad
    return tg.sigmoid(model(X)).data


w, b = tg.Parameter([1, -2]), tg.Parameter(0.5)
chances = learn_xor(lambda X: X @ w + b, [w, b])
print("One neuron gives the chances", chances.round(2))

# %% [markdown]
# The neuron says "even odds" for every row. More steps would not help, and we can prove it. The
# neuron computes $z = w_0 x_0 + w_1 x_1 + b$. To be right, it needs $z > 0$ for the two rows in
# which the light is on, and $z < 0$ for the other two:
#
# $$
# \begin{aligned}
# w_1 + b &> 0 &\qquad b &< 0 \\
# w_0 + b &> 0 & w_0 + w_1 + b &< 0
# \end{aligned}
# $$
#
# Add the two on the left, and $w_0 + w_1 + 2b$ is above 0. Add the two on the right, and the very
# same sum is below 0. No weights can do both.
#
# The picture says the same. The points where $z = 0$ form a straight line, and the neuron says "on"
# for one side of it. No line has both squares on one side and both circles on the other.
#
# In lesson 5 you helped a neuron by making a new column for it by hand. That would work here too.
# But nobody knows what columns to make for a photograph. So we let other neurons make the columns,
# and we let descent train those neurons too.
#
# ## Neurons side by side
#
# Several neurons that read the same inputs are a **layer**. Here are three, each with two weights.
# We stand each neuron's weights in a column, and put the columns side by side in a matrix $W$:
#
# $$
# W = \begin{pmatrix} 2 & -1 & 0 \\ 3 & 4 & -2 \end{pmatrix}
# $$
#
# You know from [lesson 4](04_house_prices.py) that `X @ w` gives a dot product for each row of `X`.
# With a matrix on the right, `X @ W` does that for each column of `W` in turn, and puts the results
# side by side. In maths we write it as $XW$. Its number in row $i$ and column $j$ is the dot
# product of row $i$ of $X$ with column $j$ of $W$:
#
# $$
# (XW)_{ij} = \sum_k X_{ik} \, W_{kj}
# $$
#
# Here $i$ counts the examples, $j$ the neurons, and $k$ the inputs. For the row $(1, 1)$ and the
# middle neuron, that is $1 \cdot (-1) + 1 \cdot 4 = 3$. Work out one more yourself, and then find
# both in the output.

# %%
W = np.array([[2, -1, 0], [3, 4, -2]])
print(X @ W)
print(X.shape, "@", W.shape, "gives", (X @ W).shape)

# %% [markdown]
# The result has **a row for each example and a column for each neuron**. Look at the shapes. The
# two inner numbers must match, since each input needs a weight, and the sum uses them up. The outer
# numbers are the shape of the result. So order matters: `W @ X` would be an error here.
#
# Each neuron also has a bias. We keep those in one array $b$, and broadcasting adds it to every
# row. A whole layer is then
#
# $$
# Z = XW + b
# $$
#
# ## The obvious net fails too
#
# The columns of $Z$ are new features, so we can feed them to one last neuron. Layers that feed one
# another are a **net**. The layer in the middle is called **hidden**, because the data does not say
# what its outputs should be.
#
# The next function trains such a net, with eight hidden neurons. We give it a function to apply
# between the layers, which for now does nothing. We also give it the values from which each layer's
# weights start, called the **first weights**. `rng.normal(size=...)` fills an array of that shape
# with random numbers, which have a spread of 1.


# %%
def two_layers(between, start_W1, start_w2):
    W1, b1 = tg.Parameter(start_W1), tg.Parameter(np.zeros(8))
    w2, b2 = tg.Parameter(start_w2), tg.Parameter(0)

    def model(X):
        H = between(X @ W1 + b1)  # (4, 2) @ (2, 8) gives (4, 8)
        return H @ w2 + b2  # (4, 8) @ (8,) gives (4,)

    return learn_xor(model, [W1, b1, w2, b2]), W1.data


random_W1, random_w2 = rng.normal(size=(2, 8)), rng.normal(size=8)
chances, _ = two_layers(lambda Z: Z, random_W1, random_w2)
print("Two plain layers give the chances", chances.round(2))

# %% [markdown]
# We went from 3 parameters to 33, and gained nothing. To see why, take layers of one neuron each.
# Say that the first gives $h = 2x + 1$, and the second gives $3h - 4$. Together they give
#
# $$
# 3(2x + 1) - 4 = 6x - 1
# $$
#
# That is one neuron again. A weighted sum of weighted sums is a weighted sum, however many layers
# we stack. Something between the layers has to bend.
#
# ## Activations
#
# So we pass each hidden neuron's sum $z$ through a function that is not a straight line. This
# function is the **activation**, and its result $h$ is called the neuron's activation too. The sum
# $z$ is the **pre-activation**. Two functions are common.
#
# The **ReLU**, short for "rectified linear unit", keeps a positive number and turns a negative one
# into 0:
#
# $$
# \operatorname{relu}(z) = \max(z, 0)
# $$
#
# Where $z > 0$ we say that it is on, and its slope is 1. Elsewhere it is off, and its slope is 0.
# (At the corner there is no true slope, and we use 0.)
#
# **Tanh** is the sigmoid $\sigma$, stretched to run from −1 to 1:
#
# $$
# h = \tanh z = 2\sigma(2z) - 1
# $$
#
# Its slope follows from the sigmoid's slope, $\sigma(1 - \sigma)$, and the chain rule. In the
# second line we put in $\sigma(2z) = (1 + h)/2$.
#
# $$
# \begin{aligned}
# \frac{dh}{dz} &= 4\,\sigma(2z)\,\bigl(1 - \sigma(2z)\bigr) \\
# &= (1 + h)(1 - h) = 1 - h^2
# \end{aligned}
# $$
#
# `tg.relu` and `tg.tanh` apply these to each number of an array.

# %%
z = np.linspace(-3, 3, 121)
curves = {
    "tanh": np.column_stack([z, tg.tanh(z)]),
    "ReLU": np.column_stack([z, tg.relu(z)]),
}
picture = tg.plot_points(curves)
picture.set_title("Two activations")
picture.set_xlabel("pre-activation z")
picture.set_ylabel("activation h")
picture.figure.savefig("06_activations.svg")

# %% [markdown]
# A ReLU has only one bend, but bends add up. For example,
# $\operatorname{relu}(z) + \operatorname{relu}(-z)$ is $|z|$, a V that no straight line can follow.
# A hidden neuron's weights and bias say where its bend lies. The next layer says how much of it to
# use.
#
# **6a. XOR with no training.** Choose weights for two hidden ReLUs, so that
# `relu(X @ hidden_weights + hidden_biases) @ output_weights` is exactly `y`. There is no sigmoid
# here, and no last bias. Small whole numbers are enough, and you can give them as lists. Start with
# a neuron that counts the switches that are on. Which row does it get wrong?

# %% Answer 6a
hidden_weights = ...  # 2 × 2: a row for each input, a column for each neuron
hidden_biases = ...  # 2 numbers
output_weights = ...  # 2 numbers

# %%
with exercise("6a", hidden_weights, hidden_biases, output_weights):
    expect(np.shape(hidden_weights) == (2, 2), "Give hidden_weights as two rows of two numbers.")
    outputs = tg.relu(X @ hidden_weights + hidden_biases) @ output_weights
    hint = f"It is {outputs}. Can one neuron be on for (1, 1) alone, and cancel the excess?"
    expect_close("output", outputs, y, hint)

# %% [markdown]
# **6b. Two layers in one.** Show that two layers with no activation are one layer, for matrices of
# any size. Return a pair `W, b` of NumPy arrays, such that `X @ W + b` equals
# `(X @ W1 + b1) @ W2 + b2` for every `X`. You may multiply out brackets as you do with numbers, and
# `(A @ B) @ C` equals `A @ (B @ C)`. But never swap the two sides of an `@`.


# %% Answer 6b
def as_one_layer(W1, b1, W2, b2):
    raise NotImplementedError


# %%
with exercise("6b"):
    for hidden in (3, 5):  # with 3, a wrong sum of biases gets a hint and not an error
        four = [fresh.normal(size=shape) for shape in [(2, hidden), hidden, (hidden, 3), 3]]
        pair = as_one_layer(*(each.copy() for each in four))
        expect(isinstance(pair, tuple | list) and len(pair) == 2, "Return two things: W and b.")
        at_zero, at_ones = (
            (rows @ four[0] + four[1]) @ four[2] + four[3] for rows in (np.zeros(2), np.eye(2))
        )
        hint = "Multiply out the brackets. What multiplies X?"
        expect_close("W", pair[0], at_ones - at_zero, hint)
        hint = "What do the two layers give when X is 0? b1 goes through the second layer too."
        expect_close("b", np.ravel(pair[1]), at_zero, hint)

# %% [markdown]
# ## A net that learns
#
# Now we train the same net from the same first weights, with tanh between the layers. We have no
# new calculus to do. The chain from the loss to a weight is longer, and `backward` follows it.

# %%
chances, _ = two_layers(tg.tanh, random_W1, random_w2)
print("With tanh, the chances are", chances.round(2))
print(f"The worst is out by {abs(chances - y).max():.3f}")

# %% [markdown]
# Every chance is now close to its target. Nobody told the hidden neurons which columns to make.
# Each one moved in whatever way lowered the loss.
#
# ## Why the first weights are random
#
# A single neuron can start from any weights, even zeros. Let us try a tidy start for the net, with
# every weight at 0.5, which `np.full` arranges. After training we print the hidden weights, and
# `np.allclose` asks whether each column equals the first.

# %%
chances, learned = two_layers(tg.tanh, np.full((2, 8), 0.5), np.full(8, 0.5))
print(learned.round(2))
print(f"From equal weights, the worst is out by {abs(chances - y).max():.3f}")
print("All columns are alike:", np.allclose(learned, learned[:, :1]))

# %% [markdown]
# The net has failed, and its eight columns are all alike. Two neurons with the same weights give
# the same output. If their weights to the next layer are the same as well, they get the same
# gradient. So they take the same step, and are still twins after it. We paid for eight neurons and
# got one, eight times over. Random first weights give each neuron a different start, and so a
# different job.
#
# **6c. Predict.** Suppose that the hidden weights start random, but the last neuron's eight weights
# all start at 0. Does the net learn XOR? Say `"learns"`, or `"twins"` if the hidden neurons end up
# alike, or `"frozen"` if the hidden weights never move. Think about the first step, and then about
# the second.

# %% Answer 6c
guess = ...  # "learns", "twins" or "frozen"

# %%
with exercise("6c", guess):
    expect(guess in ("learns", "twins", "frozen"), 'Say "learns", "twins" or "frozen".')
    got, ended = two_layers(tg.tanh, random_W1, np.zeros(8))
    outcome = "learns" if abs(got - y).max() < 0.5 else "fails"
    outcome = "twins" if np.allclose(ended, ended[:, :1]) else outcome
    outcome = "frozen" if np.allclose(ended, random_W1) else outcome
    expect(
        guess == outcome,
        "A weight's gradient is its input times the gradient that arrives. "
        "Do the last neuron's weights stay at 0? Do they all get the same gradient?",
    )
    print("It gives", got.round(2))
    print("In the first step no gradient gets through the zeros to the hidden layer.")
    print("But the zeros themselves move, each in its own way, and then it does.")

# %% [markdown]
# ## Layers that are ready made
#
# You have now built a net from bare parameters. From here on, the library can do the bookkeeping.
#
# - `nn.Linear(2, 8)` is a layer of 8 neurons with 2 inputs. It keeps a `.weight` of shape `(2, 8)`
#   and a `.bias`. Call it like a function, and it gives `X @ weight + bias`.
# - `nn.MLP([2, 8, 1], "tanh")` is a stack of such layers, with 2 inputs, 8 hidden neurons and 1
#   output. It applies the activation, `"tanh"` or `"relu"`, after each layer but the last. The name
#   stands for "multilayer perceptron", an old term for this kind of net.
# - `.parameters()` lists all the weights and biases of either.
#
# Both draw random first weights, of a size that suits the layer. `tg.draw` shows a net as neurons,
# with a line for each weight.

# %%
net = nn.MLP([2, 8, 1], "tanh")
print([parameter.shape for parameter in net.parameters()])
tg.draw(net, "06_net.svg")

# %% [markdown]
# Those are our 33 parameters again. The last layer keeps its weights as one column, but the net
# still gives a plain number for each row.
#
# The loop gets shorter too. An **optimiser** holds the parameters and the rate, `lr`. Its
# `zero_grad()` clears every gradient, and its `step()` moves every parameter against its gradient.
# The one that does plain descent is `tg.optim.SGD`. ([Lesson 9](09_softmax.py) explains the name.)


# %%
def descend(model, X, y, rate, steps):
    optimizer = tg.optim.SGD(model.parameters(), lr=rate)
    for _ in range(steps):
        loss = nn.binary_cross_entropy_with_logits(model(X), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


# %% [markdown]
# Here is a harder test: 500 generated points, in two moons that hook into each other. You need not
# follow how they are made. We train on 400 of them. We score on the other 100, to see how a model
# does on points that it has never met.
#
# First comes a model with no hidden layer, which is one neuron. `tg.plot_boundary` shades each
# place by the chance that the model gives there.

# %%
angle, moon = rng.uniform(0, np.pi, 500), rng.integers(0, 2, 500)
points = np.column_stack([np.cos(angle), np.sin(angle)])
points[moon == 1] = [1, 0.5] - points[moon == 1]
points += rng.normal(0, 0.1, (500, 2))


def try_on_moons(name, model):
    descend(model, points[:400], moon[:400], rate=0.5, steps=1000)
    right = (model(points[400:]).data > 0) == moon[400:]
    print(f"The {name} gets {right.mean():.0%} of the new points right.")
    return tg.plot_boundary(model, points, moon)


try_on_moons("neuron", nn.MLP([2, 1])).figure.savefig("06_moons_neuron.svg")

# %% [markdown]
# The best straight line cuts the tip off each moon. Now we try two hidden layers, of 16 ReLUs each.

# %%
net = nn.MLP([2, 16, 16, 1], "relu")
try_on_moons("net", net).figure.savefig("06_moons_net.svg")

# %% [markdown]
# The net gets few of them wrong, if any. Its boundary winds between the moons, yet it is made of
# straight pieces. At each corner, one ReLU switches on or off. With enough hidden neurons, such
# pieces can follow any curve as closely as you like.
#
# ## Exercises
#
# **6d. Find the bugs.** This function should give the matrix product of `A` and `B`, one number at
# a time. It has two faults. Mend them, and keep the loops.


# %% Answer 6d
def product(A, B):
    result = np.zeros((A.shape[0], B.shape[1]))
    for i in range(A.shape[0]):
        for j in range(B.shape[1]):
            for k in range(A.shape[1]):
                result[i, j] = A[i, k] * B[j, k]
    return result


# %%
with exercise("6d"):
    expect("range" in product.__code__.co_names, "Keep the loops, and mend the line inside them.")
    left, top = fresh.normal(size=(2, 3, 3))
    yours = product(left, top)
    last_term_only = [np.outer(left[:, -1], each[-1]) for each in (top, top.T)]
    expect(
        not any(np.array_equal(yours, each) for each in last_term_only),
        "Each number of the result is a sum of several terms. How many does yours keep?",
    )
    expect_close("product", yours, left @ top, "As k runs, it should go down a column of B.")
    left, top = fresh.normal(size=(2, 4)), fresh.normal(size=(4, 3))
    expect_close("product of oblongs", product(left, top), left @ top, "How far does k run?")

# %% [markdown]
# **6e. An island.** Points are scattered over a square, from −2 to 2 each way. Those within 1.6 of
# the centre are land, with a target of 1, and the rest are sea. Write `train(X, y)`, which gets 400
# points of shape `(400, 2)` and their 400 targets. It should build a net, train it with a loop of
# your own, and return the net. The net must give a logit for each row, and be right for 90% of new
# points. Try to write the loop without looking back.


# %% Answer 6e
def train(X, y):
    raise NotImplementedError


# %%
with exercise("6e"):
    places = fresh.uniform(-2, 2, (2400, 2))
    land = (np.hypot(*places.T) < 1.6).astype(int)
    trained = train(places[:400], land[:400])
    expect(callable(trained), "Return the net itself.")
    said = tg.Tensor(0) + trained(places[400:])
    expect(said.size == 2000, "The net should give one logit for each row.")
    score = np.mean((said.data.ravel() > 0) == land[400:])
    expect(
        score >= 0.9,
        f"It is right for {score:.1%}. How many straight cuts does it take to fence an island? "
        "Give it enough hidden neurons, and print the loss to see whether it is still falling.",
    )
    print(f"Your net is right for {score:.1%} of the new points.")

# %% [markdown]
# ## What to remember
#
# - One neuron splits its inputs with a straight line. A hidden layer makes new features, in which a
#   straight split is enough.
# - A layer is $Z = XW + b$. $Z$ has a row for each example and a column for each neuron, and
#   $Z_{ij} = \sum_k X_{ik} W_{kj} + b_j$.
# - Without an activation, any number of layers is one layer. The slope of a ReLU is 1 or 0, and
#   that of tanh is $1 - h^2$.
# - Hidden neurons that start as twins stay twins, so first weights are random.
# - The loop has not changed: find the loss, clear the gradients, go backward, and step.
