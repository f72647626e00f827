# %% [markdown]
# # 5. Odds, the sigmoid, and who survived the Titanic
#
# A line can give any number, but a chance lies between 0 and 1. So let the line predict the log of
# the odds, and let the sigmoid turn that into a chance. The 2,201 people (Dawson, 1995) ship with
# tinygrad_edu.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close

for odds in (1 / 9, 1, 3):
    print(f"Odds of {odds:.2f} to 1 are a chance of {tg.sigmoid(np.log(odds)):.0%}")

# %% [markdown]
# The loss is cross-entropy: minus the log of the chance that the neuron gave to what happened.
# Its gradient comes out just like a line's, error times input.

# %%
people, survived = data.titanic()
neuron = tg.nn.Neuron(5, "sigmoid", init="zeros")
loss = tg.nn.binary_cross_entropy(neuron(people), survived)
print("dloss/dweight =", tg.explain(loss, neuron.weight).formula)

optimizer = tg.optim.SGD(neuron.parameters(), lr=4)
history = tg.fit(neuron, people, survived, optimizer=optimizer, epochs=1500, batch_size=len(people))
print(f"The loss fell from {history.loss[0]:.4f} to {history.final_loss:.4f}")

# %% [markdown]
# A weight adds to the log of the odds, so it multiplies the odds. All compare with a woman in
# first class.

# %%
for name, weight in zip(data.TITANIC_FEATURES, neuron.weight.data, strict=True):
    print(f"{name:>5}: weight {weight:7.4f}, odds times {np.exp(weight):.2f}")
tg.draw(neuron, "05_neuron.svg", input_names=data.TITANIC_FEATURES)

# %% [markdown]
# Two in three died, so the classes are skewed, and accuracy flatters any model. Compare it with
# always guessing "died", and ask how many of the survivors it finds.

# %%
chance = neuron(people).data
print(f"Always guessing 'died' is right for {1 - survived.mean():.1%}.")
for threshold in (0.5, 0.21):
    guess = chance > threshold
    right, found = np.mean(guess == survived), guess[survived == 1].mean()
    print(f"Threshold {threshold}: right for {right:.1%}, and finds {found:.1%} of the survivors.")

# %% [markdown]
# ## Exercises
#
# **5a.** Write the loss yourself, in NumPy. `chance` is each person's chance of surviving, and
# `survived` is 1 or 0. Return the mean over the people.


# %% Answer 5a
def cross_entropy(chance, survived):
    raise NotImplementedError


# %%
with exercise("5a"):
    hint = "For someone who died, what chance did the neuron give to that?"
    expect_close("loss", cross_entropy(chance, survived), history.final_loss, hint)

# %% [markdown]
# **5b.** Women and girls in third class fared worse than this neuron thinks, because it can only
# add up the effects of class and of sex. Make a new column that is 1 for them, and 0 for everyone
# else.

# %% Answer 5b
second, third, crew, male, child = people.T
new_column = ...

# %%
with exercise("5b", new_column):
    expect(np.shape(new_column) == (2201,), "Give one number for each of the 2,201 people.")
    counts = np.sum(new_column), survived @ new_column
    expect(counts == (196, 90), "There were 196 of them, and 90 survived. Your column differs.")
    wider = np.column_stack([people, new_column])
    better = tg.fit(tg.nn.Neuron(6, "sigmoid", init="zeros"), wider, survived)
    print(f"With your column, the loss falls on to {better.final_loss:.4f}")
