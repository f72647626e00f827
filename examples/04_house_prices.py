# %% [markdown]
# # 4. Several features, categories, and columns that say the same thing
#
# With more features the neuron just has more weights. The houses here are generated, so we know
# the truth: 2,000 a square metre, 800 less for each year of age, 30,000 more by the harbour and
# 50,000 less in the suburbs. The number of rooms follows the area, and adds nothing of its own.

# %%
import numpy as np
import pandas as pd

import tinygrad_edu as tg
from tinygrad_edu.teaching.exercises import exercise, expect_close

rng = np.random.default_rng(1)
area = rng.uniform(40, 200, 300).round()
houses = pd.DataFrame(
    {
        "area": area,
        "age": rng.integers(0, 80, 300),
        "district": rng.choice(["centre", "harbour", "suburbs"], 300),
        "rooms": (area / 25 + rng.normal(0, 0.2, 300)).round(),
    }
)
premium = houses["district"].map({"centre": 0, "harbour": 30_000, "suburbs": -50_000})
price = 90_000 + 2_000 * area - 800 * houses["age"] + premium + rng.normal(0, 20_000, 300)
price.name = "price"

# %% [markdown]
# `LinearRegression` standardises for us, as in the last lesson. A neuron cannot multiply by a
# word, so each district but the first becomes a column of 0s and 1s.

# %%
model = tg.LinearRegression().fit(houses[["area", "age", "district"]], price)
print(model.summary())
tg.draw(model.model_, "04_neuron.svg", input_names=model.terms_)

# %% [markdown]
# Now add the rooms. The predictions are as good as before, but the data can hardly tell whether to
# credit the area or the rooms, so the weight of the area is far less certain.

# %%
with_rooms = tg.LinearRegression().fit(houses, price)
for name, fitted in [("Without rooms", model), ("With rooms", with_rooms)]:
    print(
        f"{name}: R^2 {fitted.score(houses, price):.3f}, "
        f"area {fitted.coef_[0]:.0f} +/- {fitted.stderr_[0]:.0f}"
    )

# %% [markdown]
# **Try it.** Add the area in square feet as another column. What does the warning say, and why is
# there no single best answer?

# %% [markdown]
# ## Exercises
#
# **4a.** Use the weights in the summary above to price, by hand, a house of 100 square metres that
# is 20 years old and stands by the harbour.

# %% Answer 4a
harbour_price = ...

# %%
with exercise("4a", harbour_price):
    house = pd.DataFrame({"area": [100], "age": [20], "district": ["harbour"]})
    hint = "Start from the intercept. Which district columns are 1 for this house?"
    expect_close("price", harbour_price, model.predict(house)[0], hint, rtol=0.005)

# %% [markdown]
# **4b.** Turn a list of words into columns of 0s and 1s yourself. Return an array with a row for
# each word, and a column for each of `levels` but the first.


# %% Answer 4b
def columns_for(words, levels):
    raise NotImplementedError


# %%
with exercise("4b"):
    columns = columns_for(["bus", "car", "bike", "car"], ["bike", "bus", "car"])
    hint = "The first level is a row of zeros."
    expect_close("table", columns, [[1, 0], [0, 1], [0, 0], [0, 1]], hint)
    expect_close(
        "table for two levels", columns_for(["yes", "no"], ["no", "yes"]), [[1], [0]], hint
    )
