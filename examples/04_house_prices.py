# %% [markdown]
# # 4. House prices, and the matrix product
#
# **What is a house worth?** Its floor area matters, but so do its age and its district. Each thing
# that we know about it is called a **feature**, and so far our neuron has had only one. In this
# lesson it gets as many as we like. On the way you will learn the matrix product, the op on which
# nearly every neural net spends most of its time.
#
# We make up a town, so that we know the truth and can see whether the neuron finds it. A house
# costs 90,000, plus 2,000 for each square metre, less 800 for each year of age. It costs 30,000
# more by the harbour than in the centre, and 50,000 less in the suburbs. On top comes **noise**: a
# random amount, with a spread of 20,000, for all that we cannot know.
#
# `rng` makes random numbers. Its `uniform` and `integers` draw them evenly from a range, and
# `choice` draws from a list. `normal(0, s, n)` draws `n` of them from a bell curve around 0, with
# the spread `s`. The **seed** fixes which numbers come out, so that every run gives the same town.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
rng = np.random.default_rng(SEED + 1)

area = rng.uniform(40, 200, 300).round()
age = rng.integers(0, 80, 300)
district = rng.choice(["centre", "harbour", "suburbs"], 300)
rooms = (area / 25 + rng.normal(0, 0.2, 300)).round()

harbour, suburbs = district == "harbour", district == "suburbs"
fair = 90_000 + 2_000 * area - 800 * age + 30_000 * harbour - 50_000 * suburbs
price = fair + rng.normal(0, 20_000, 300)

# %% [markdown]
# Try what we already have: the best line through area and price. To judge it we take the square
# root of the mean squared error, which is in the same units as the price. We shall call that the
# **typical miss**.


# %%
def typical_miss(pred):
    return np.sqrt(np.mean((pred - price) ** 2))


m, c = np.polyfit(area, price, 1)
print(f"Area alone misses by {typical_miss(m * area + c):.0f}")
picture = tg.plot_fit(lambda x: m * x + c, area, price)
picture.set_xlabel("area in square metres")
picture.set_ylabel("price")
picture.figure.savefig("04_area.svg")

# %% [markdown]
# It misses by about twice as much as the noise can explain. Houses of one size have very different
# prices, and the line cannot see why.
#
# ## The dot product
#
# Give each feature its own weight, and add up:
#
# $$
# \hat y = x_0 w_0 + x_1 w_1 + b
# $$
#
# From now on the weights are $w$ and the bias is $b$, and we number the features from 0, as Python
# does. For numbers that we can follow, count the area in tens of square metres, the age in decades,
# and the price in tens of thousands. One house has an area of 5 and an age of 2. With the weights 2
# and -1, and a bias of 9,
#
# $$
# \hat y = 5 \cdot 2 + 2 \cdot (-1) + 9 = 17
# $$
#
# A list of numbers, such as $x = (5, 2)$ or $w = (2, -1)$, is called a **vector**. To multiply two
# vectors pair by pair, and add up the results, is to take their **dot product**. You do it at every
# till: quantities times prices, added up. Python writes it as `@`.

# %%
x = np.array([5, 2])
w = np.array([2, -1])
b = 9

print("x * w:", x * w)
print("(x * w).sum():", (x * w).sum())
print("x @ w:", x @ w)
print("the prediction:", x @ w + b)

# %% [markdown]
# Keep the two signs apart: `*` gives a product for each pair, and `@` adds those up. So **a neuron
# is a dot product plus a bias**, whether it has two features or two thousand.
#
# ## A matrix times a vector
#
# Now take three houses. We put them in a table, with a row for each house and a column for each
# feature. A table of numbers is called a **matrix**, and gets a capital letter. $X_{ij}$ is the
# number in row $i$ and column $j$.
#
# The **matrix product** $Xw$ takes the dot product of each row with $w$:
#
# $$
# \begin{aligned}
# Xw &= \begin{pmatrix} 5 & 2 \\ 8 & 1 \\ 10 & 4 \end{pmatrix}
# \begin{pmatrix} 2 \\ -1 \end{pmatrix} \\[6pt]
# &= \begin{pmatrix} 5 \cdot 2 + 2 \cdot (-1) \\ 8 \cdot 2 + 1 \cdot (-1) \\
# 10 \cdot 2 + 4 \cdot (-1) \end{pmatrix} \\[6pt]
# &= \begin{pmatrix} 8 \\ 15 \\ 16 \end{pmatrix}
# \end{aligned}
# $$
#
# Maths writes a vector upright, but in NumPy it is a plain array. Add the bias, and we have every
# prediction at once: $\hat y = Xw + b$.

# %%
X = np.array([[5, 2], [8, 1], [10, 4]])

print("row by row:", X[0] @ w, X[1] @ w, X[2] @ w)
print("X @ w:", X @ w)
print("X @ w + b:", X @ w + b)
print("shapes:", X.shape, "@", w.shape, "gives", (X @ w).shape)

# %% [markdown]
# Look at the shapes. `(3, 2)` is 3 rows by 2 columns, and `(2,)` is how Python writes the shape of
# a vector of 2. **The two sizes that meet at the `@` must be equal, and they vanish from the
# result**, because that is the axis that is added up. Here it says that there must be one weight
# for each feature, and that we get one prediction for each house.
#
# ## The gradient is a matrix product too
#
# Say that the three houses sold for 14, 27 and 22. We predicted 17, 24 and 25, so the errors are
# $e = (3, -3, 3)$. The loss is their mean square.
#
# The weight $w_j$ enters row $i$ in the term $X_{ij} w_j$, whose local slope is $X_{ij}$. It has a
# path through each row, and paths add. So just as in [lesson 2](02_height_and_weight.py), each row
# pulls with its error times its input:
#
# $$
# \frac{\partial L}{\partial w_j} = \frac{2}{n} \sum_i X_{ij}\, e_i
# $$
#
# Work out that sum for the area, and then for the age.
#
# $$
# \begin{aligned}
# 5 \cdot 3 + 8 \cdot (-3) + 10 \cdot 3 &= 21 \\
# 2 \cdot 3 + 1 \cdot (-3) + 4 \cdot 3 &= 15
# \end{aligned}
# $$
#
# Each is a dot product of the errors with a **column** of $X$. The matrix product works on rows, so
# we flip the matrix, to make its columns into rows. The flipped matrix is the **transpose**,
# written $X^\top$, or `X.T` in NumPy.
#
# $$
# X^\top e = \begin{pmatrix} 5 & 8 & 10 \\ 2 & 1 & 4 \end{pmatrix}
# \begin{pmatrix} 3 \\ -3 \\ 3 \end{pmatrix}
# = \begin{pmatrix} 21 \\ 15 \end{pmatrix}
# $$
#
# That gives the gradients of all the weights together. The bias is as it was before.
#
# $$
# \begin{aligned}
# \frac{\partial L}{\partial w} &= \frac{2}{n} X^\top e = \begin{pmatrix} 14 \\ 10 \end{pmatrix}
# \\[6pt]
# \frac{\partial L}{\partial b} &= \frac{2}{n} \sum_i e_i = 2
# \end{aligned}
# $$
#
# Let the engine check it. A `tg.Parameter` is like a Value, but can hold a whole array. Its `.data`
# and its `.grad` are arrays of the same shape, with one slope for each number.

# %%
y = np.array([14, 27, 22])
error = np.array([17, 24, 25]) - y
print("Our formula:", 2 / 3 * X.T @ error)

w = tg.Parameter([2, -1], name="w")
b = tg.Parameter(9, name="b")
pred = (X @ w + b).named("pred")
loss = ((pred - y) ** 2).mean()
loss.backward()
print("The engine:", w.grad, "and for the bias", b.grad)
tg.draw(loss, "04_graph.svg")

# %% [markdown]
# Find the arrow from `w`, which has the transpose on it. **Going forward, $X$ turns weights into
# predictions. Going back, $X^\top$ turns the predictions' gradients into the weights' gradients.**
# If you forget where the transpose goes, the shapes will tell you: `(2, 3) @ (3,)` gives one number
# for each weight, and `(3, 2) @ (3,)` is an error.
#
# ## Shapes and broadcasting
#
# In `X @ w + b` we added one number to three. NumPy copied it to fit, which is called
# **broadcasting**. The rule is the same for all elementwise ops. Line up the two shapes at their
# right-hand ends. Where a size is 1 or missing, that array is copied along that axis. Any other two
# sizes must be equal.
#
# | Shapes | Result | What is copied |
# |---|---|---|
# | `(3, 2)` and `(2,)` | `(3, 2)` | one row, for every row |
# | `(3, 2)` and `(3, 1)` | `(3, 2)` | one column, for every column |
# | `(3, 2)` and `(3,)` | an error | nothing: 2 is not 3 |
# | `(3, 1)` and `(3,)` | `(3, 3)` | both |
#
# The second line needs a matrix with one column. `.reshape` gives the same numbers a new shape. And
# `keepdims=True` makes an op such as `max` or `sum` keep the axis that it squashes, with a size
# of 1.

# %%
print("Each row, less its own largest number:")
print(X - X.max(axis=1, keepdims=True))

column = y.reshape(3, 1)
print("A column of", column.shape, "less a vector of", y.shape)
print(column - y)

# %% [markdown]
# The last result is a famous trap. We took three numbers from the same three, and might expect
# three zeros. We got every number less every other, and no error. A loss made from that table would
# train, and learn nonsense. When a result puzzles you, print the shapes.
#
# ## Back to the town
#
# We can now train on any number of features, and we shall compare several models. So we keep each
# one's weights and bias together, in an object that can `predict`. Statisticians call the weights
# **coefficients** and the bias the **intercept**. We spell them as the popular library scikit-learn
# does, where a final `_` marks what was learned from data.


# %%
class Model:
    def __init__(self, weights, bias):
        self.coef_ = weights
        self.intercept_ = bias

    def predict(self, X):
        return X @ self.coef_ + self.intercept_


# %% [markdown]
# As in [lesson 3](03_learning_rate.py), we standardise each feature, and afterwards turn the
# parameters back into the original units. `train` takes a list of columns and the targets, and
# returns a `Model`. Its weights start as `np.zeros(k)`, a vector of `k` zeros, and take 600 steps
# at a rate of 0.3.


# %%
def train(columns, y):
    means = np.array([column.mean() for column in columns])
    spreads = np.array([column.std() for column in columns])
    X = (np.column_stack(columns) - means) / spreads
    w, b = np.zeros(len(columns)), 0.0
    for _ in range(600):
        error = X @ w + b - y
        w -= 0.3 * 2 / len(y) * (X.T @ error)
        b -= 0.3 * 2 * error.mean()
    w = w / spreads  # as in lesson 3, but for every feature at once
    return Model(w, b - means @ w)


# %% [markdown]
# One thing is in the way: a neuron cannot multiply by a word. A feature such as the district is
# called a **category**, and the values that it can take are its **levels**. We could number them,
# with 0 for the centre, 1 for the harbour and 2 for the suburbs. Or we could use the two masks, as
# columns of 0s and 1s. Let us try both.

# %%
choices = {
    "No district": [area, age],
    "Numbered": [area, age, 1 * harbour + 2 * suburbs],
    "0/1 columns": [area, age, harbour, suburbs],
}
for name, columns in choices.items():
    model = train(columns, price)
    miss = typical_miss(model.predict(np.column_stack(columns)))
    print(f"{name} misses by {miss:.0f}")

# %% [markdown]
# Numbering gets only part of the way. With one weight, the suburbs must get twice the effect of the
# harbour, when in truth one lowers the price and the other raises it. With 0/1 columns each
# district has its own weight, and the miss comes down to about 20,000. That is the noise, which no
# model can predict.
#
# The centre needs no column. It is the row with two zeros, and the bias takes care of it. So each
# district's weight compares it with the centre.
#
# Let us see what this last model has learned.

# %%
model = train([area, age, harbour, suburbs], price)
print(f"bias: {model.intercept_:.0f}")
for j, name in enumerate(["area", "age", "harbour", "suburbs"]):
    print(f"weight of {name}: {model.coef_[j]:.0f}")

houses = np.column_stack([area, age, harbour, suburbs])
picture = tg.plot_fit(model.predict, houses, price)
picture.set_xlabel("predicted price")
picture.set_ylabel("price")
picture.figure.savefig("04_fit.svg")

# %% [markdown]
# Compare the weights with the truth: 2,000, -800, 30,000 and -50,000. From the prices alone, the
# neuron has come close to the town's rules. With four features we cannot draw a line, so the
# picture sets each prediction against its target. A perfect model would put every dot on the
# diagonal.
#
# **4a. Price a house.** Use `model.coef_` and `model.intercept_` to price a house of 100 square
# metres that is 20 years old and stands by the harbour. Three significant figures are enough.

# %% Answer 4a
harbour_price = ...

# %%
with exercise("4a", harbour_price):
    right = np.array([100, 20, 1, 0]) @ model.coef_ + model.intercept_
    hint = "Start from the bias. Which district columns are 1 for this house?"
    expect_close("price", harbour_price, right, hint, rtol=5e-3)

# %% [markdown]
# **4b. Words into columns.** Write `columns_for(words, levels)`, which is given two lists of
# strings. Return an array of 0s and 1s, with a row for each word, and a column for each of `levels`
# but the first. For the words `["car", "bike"]` and the levels `["bike", "bus", "car"]`, the rows
# are `[0, 1]` and `[0, 0]`.


# %% Answer 4b
def columns_for(words, levels):
    raise NotImplementedError


# %%
with exercise("4b"):
    hint = "Give a row for each word. The first level has no column, so its row is all zeros."
    for count in (4, 2):
        kinds = fresh.permutation(["bike", "bus", "car", "tram"])[:count]
        picks = fresh.permutation(np.arange(7) % count)
        given = columns_for(kinds[picks].tolist(), kinds.tolist())
        expect(
            np.shape(given) not in [(1, count - 1), (count - 1,)],
            "There is only one row. Did you compare the whole list with a word? Only an array, "
            "such as np.array(words), is compared elementwise.",
        )
        expect_close("table", given, np.eye(count)[picks, 1:], hint)

# %% [markdown]
# ## Two columns that say the same thing
#
# We also know how many rooms each house has. In our town the rooms follow the area closely, and add
# nothing to the price themselves. Features that move together are called **correlated**. Can it
# hurt to put both in?
#
# To find out how far a weight can be trusted, we sell the same houses 50 times over, with new noise
# each time, and train on each set of prices.

# %%
without, with_rooms = [], []
for _ in range(50):
    sold = fair + rng.normal(0, 20_000, 300)
    without.append(train([area, age, harbour, suburbs], sold).coef_)
    with_rooms.append(train([area, rooms, age, harbour, suburbs], sold).coef_)
without, with_rooms = np.array(without), np.array(with_rooms)

print(f"Without rooms, the area's weight varies by {without[:, 0].std():.0f}")
print(f"With rooms, the area's weight varies by {with_rooms[:, 0].std():.0f}")

picture = tg.plot_points(with_rooms[:, :2])
picture.set_xlabel("weight of area")
picture.set_ylabel("weight of rooms")
picture.figure.savefig("04_correlated.svg")

# %% [markdown]
# The area's weight has become several times less certain. The picture has a dot for each run, and
# they lie along a line: whenever the area gets less credit, the rooms get more. A room is about 25
# square metres, so you can take 100 from the one weight and add 2,500 to the other, and hardly
# change any prediction.
#
# This is the narrow valley again, and the dots lie along its floor. Standardising cannot cure it,
# since it treats each column alone. The predictions are still good. But when features are
# correlated, do not read much into any one weight.
#
# ## Exercises
#
# **4c. The product, with loops.** Write `times(X, w)`, which does what `X @ w` does, in plain
# Python. `X` is a list of rows, each a list of numbers, and `w` is a list. Return a list. Leave
# NumPy out of it, so that you see every multiplication.


# %% Answer 4c
def times(X, w):
    raise NotImplementedError


# %%
with exercise("4c"):
    expect("np" not in times.__code__.co_names, "Leave NumPy out of it, and use loops.")
    hint = "Each row gives one number, its dot product with w. Start each row's total from 0."
    for shape in [(4, 3), (2, 5)]:
        matrix, vector = fresh.normal(size=shape), fresh.normal(size=shape[1])
        expect_close("product", times(matrix.tolist(), vector.tolist()), matrix @ vector, hint)

# %% [markdown]
# **4d. A gradient, on paper.** A neuron has $w = (1, 2)$ and $b = 0$. Its data is
#
# $$
# X = \begin{pmatrix} 1 & 3 \\ 2 & 0 \end{pmatrix}
# \qquad
# y = \begin{pmatrix} 5 \\ 3 \end{pmatrix}
# $$
#
# Work out its two predictions, and the gradient of the mean squared error for its two weights. Give
# each as a list of two numbers.

# %% Answer 4d
predictions = ...
w_gradient = ...

# %%
with exercise("4d", predictions, w_gradient):
    matrix, vector = np.array([[1, 3], [2, 0]]), tg.Parameter([1, 2])
    ((matrix @ vector - [5, 3]) ** 2).mean().backward()
    with no_autodiff():
        hint = "Take the dot product of each row with w."
        expect_close("pair of predictions", predictions, matrix @ vector, hint, rtol=5e-3)
        hint = "An error is prediction less target. Dot the errors with each column, times 2/n."
        expect_close("gradient", w_gradient, vector.grad, hint, rtol=5e-3)

# %% [markdown]
# **4e. Find the bug.** Each row of `spent` is a household, and each column is something that it
# spends money on. `shares` should divide each row by its own total, so that every row adds up to 1.
# On a square table it raises no error, but is wrong. Mend it, for a table of any shape.


# %% Answer 4e
def shares(spent):
    return spent / spent.sum(axis=1)


# %%
with exercise("4e"):
    hint = "Shapes line up at the right, so a vector is copied as a row. You need a column."
    for shape in [(3, 3), (5, 2)]:
        matrix = fresh.uniform(1, 9, shape)
        expect_close("table", shares(matrix.copy()), [row / sum(row) for row in matrix], hint)

# %% [markdown]
# **4f. Predict.** By mistake we give `train` the area twice, as two identical columns, along with
# the age and the districts. Its weights start at 0, as always. With one such column, the area's
# weight was about 2,000. What does the first of the two copies get now: the same, half as much, or
# zero?

# %% Answer 4f
guess = ...  # "same", "half" or "zero"

# %%
with exercise("4f", guess):
    twice = train([area, area, age, harbour, suburbs], price).coef_
    seen = {0: "zero", 1: "half", 2: "same"}[round(2 * twice[0] / model.coef_[0])]
    expect(guess in ("same", "half", "zero"), "Choose one of the three words, in quotes.")
    expect(guess == seen, "Can the two copies' gradients ever differ? What must they add up to?")
    print(f"The copies get {twice[0]:.0f} and {twice[1]:.0f}. Any pair with that sum would do.")
    print("But equal columns get equal gradients, so weights that start equal")
    print("stay equal for ever.")

# %% [markdown]
# ## What to remember
#
# - A dot product multiplies two vectors pair by pair, and adds up. `X @ w` takes one for each row,
#   so `X @ w + b` is a neuron's prediction for every row.
# - The gradient goes back through the transpose: for the mean squared error it is
#   `2 / n * X.T @ error`. A gradient has the shape of its parameter.
# - Broadcasting lines shapes up at the right, and copies where a size is 1 or missing. Beware of
#   `(n, 1)` meeting `(n,)`.
# - A category becomes columns of 0s and 1s.
# - Correlated features can predict well, but their separate weights are uncertain.
