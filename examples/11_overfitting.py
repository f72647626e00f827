# %% [markdown]
# # 11. Overfitting
#
# With Adam, we can drive a loss down very far. Is the net with the lowest loss the best net?
#
# To find out, we need data whose truth we know, so we will make it ourselves. The truth is the
# smooth wave $\sin 2x$. Real measurements are never exact, so to each point we add a random error,
# called **noise**, with a spread of 0.3. That is what `rng.normal(0, 0.3, count)` draws. The net
# sees only 16 such points.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import NotYet, exercise, expect, expect_close, fresh

SEED = 0
rng = np.random.default_rng(SEED)


def noisy_wave(count, rng):
    x = np.linspace(-2, 2, count)
    return x[:, None], np.sin(2 * x) + rng.normal(0, 0.3, count)


training = noisy_wave(16, rng)
validation = noisy_wave(200, rng)
test = noisy_wave(1000, rng)

# %% [markdown]
# Each of these is a pair `(X, y)`, and `x[:, None]` makes the inputs into a table of one column. We
# will come to the second and third pairs soon.
#
# Now the net. `nn.Sequential` takes any number of layers, and passes its input through them in
# turn. Here are two layers of 32 neurons, whose third argument gives them an activation, and then
# an `nn.Neuron`, which gives one weighted sum for each row. That is what
# `nn.MLP([1, 32, 32, 1], "tanh")` would build, but this way we can slip in other layers later. (In
# a `def`, a star collects any number of arguments. In a call, it hands them out again, one by one.)
# The loss is `nn.mse`, the mean of the squared errors. The optimiser is Adam, with the falling rate
# of [lesson 10](10_momentum_and_adam.py).


# %%
def new_net(*extra_layers):
    tg.seed(SEED)
    return nn.Sequential(
        nn.Linear(1, 32, "tanh"),
        nn.Linear(32, 32, "tanh"),
        *extra_layers,
        nn.Neuron(32),
    )


def loss_on(net, rows):
    X, y = rows
    return nn.mse(net(X), y)


def new_adam(net, decay=0):
    rate = tg.optim.cosine_decay(0.02, 2000)
    return tg.optim.Adam(net.parameters(), rate, weight_decay=decay)


# %% [markdown]
# We train for 2,000 epochs. With so few rows, each epoch is one step on all of them. Now and then
# we note the loss on the 200 `validation` points too, but we never take a step on those. Leave
# `decay` at 0 for now. Nothing holds this net back, so we call it the *free* net. `show` draws a
# net's curve beside the truth.


# %%
def learn(net, decay=0, rows=training):
    optimizer = new_adam(net, decay)
    curves = {"training": {}, "validation": {}}
    for epoch in range(2000):
        loss = loss_on(net, rows)
        if epoch % 20 == 0:
            curves["training"][epoch] = loss.item()
            curves["validation"][epoch] = loss_on(net, validation).item()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    return curves


# %%
def show(net):
    x = np.linspace(-2, 2, 800)
    plot = tg.plot_points(
        {
            "the net": np.column_stack([x, net(x[:, None]).data]),
            "training points": np.column_stack(training),
            "the truth": np.column_stack([x, np.sin(2 * x)])[::8],
        }
    )
    plot.set_title("The fit")
    plot.set_xlabel("x")
    plot.set_ylabel("y")
    return plot.figure


free = new_net()
curves = learn(free)
print(f"Training loss: {loss_on(free, training):.4f}")
show(free).savefig("11_free.svg")

# %% [markdown]
# The loss is tiny, and the curve passes through almost every point. But it strays from the dotted
# wave. It has kinks that the truth does not have, each made to reach one point's random error. The
# net has 1,153 parameters and only 16 facts to fit, and it has learned the noise by heart. This is
# called **overfitting**.
#
# ## How low should a loss be?
#
# Think of a new point, whose target is the truth plus some noise $e$. Say that our curve is a
# distance $d$ above the truth there. The error is then $d - e$, and its square is
#
# $$
# (d - e)^2 = d^2 - 2de + e^2
# $$
#
# Average this over many new points. The net has never seen their noise, so $e$ is as likely to be
# negative as positive, whatever $d$ is. The middle term averages to 0. The last averages to
# $0.3^2 = 0.09$. So, on new points,
#
# $$
# L = \text{mean of } d^2 + 0.09
# $$
#
# Even the true wave has a loss of about 0.09, and no net can do better on new points. On the
# training points it can, by bending until $d = e$. But those bends add to $d^2$, and so they raise
# the loss everywhere else. The validation points show when this began.

# %%
lowest = min(curves["validation"].values())
free_loss = loss_on(free, validation).item()
print(f"Validation loss: {lowest:.3f} at its lowest, {free_loss:.3f} at the end")
print(f"That is a rise of {free_loss / lowest - 1:.0%}")
picture = tg.plot_loss(curves)
picture.set_xlabel("epoch")
picture.figure.savefig("11_loss.svg")

# %% [markdown]
# At first both losses fall, while the net learns the wave. Then they part. The training loss goes
# on down, and the validation loss climbs. (The scale is logarithmic, so the climb is larger than it
# looks.) The training loss alone could never have warned us.
#
# ## Three sets of rows
#
# So we need held-out rows to judge a net by, like the test set of [lesson 9](09_softmax.py). But
# there is a catch. If we try fifty nets and keep the one that scores best on those rows, it has won
# partly by luck, and its score flatters it. By choosing, we have fitted those rows too. That is why
# we keep three sets.
#
# | Rows | What they decide | How often we use them |
# |---|---|---|
# | Training | The weights | At every step |
# | Validation | Our choices: the net, the rate, when to stop | As often as we need |
# | Test | Nothing: they give the final score | Once, at the end |
#
# The best cure for overfitting is more training rows. When there are none to be had, we hold the
# net back, which is called **regularisation**. Here are three ways to do that.
#
# ## Weight decay
#
# A sharp kink is a steep slope, and steep slopes need large weights. So let us charge for large
# weights, by adding a **penalty** $k w^2$ to the loss for each weight $w$. We choose the price $k$.
#
# Try it on one weight. Say that the data would like $w = 3$, and that $c$ measures how much it
# cares:
#
# $$
# L = c\,(w - 3)^2 + k w^2
# $$
#
# At the bottom, the slope is 0:
#
# $$
# \begin{aligned}
# 2c\,(w - 3) + 2kw &= 0 \\
# w &= \frac{3c}{c + k}
# \end{aligned}
# $$
#
# Take $k = 0.1$. A weight that matters to many rows might have $c = 1$, and it settles at
# $3 / 1.1 = 2.73$. One that serves only to reach a stray point might have $c = 0.01$, and it
# settles at $0.03 / 0.11 = 0.27$. Let descent confirm both.

# %%
w, cares = tg.Parameter([0.0, 0.0]), np.array([1, 0.01])
optimizer = tg.optim.SGD([w], lr=0.4)
for _ in range(200):
    optimizer.zero_grad()
    (cares * (w - 3) ** 2 + 0.1 * w**2).sum().backward()
    optimizer.step()
print("The weights settle at", w.data.round(2))

# %% [markdown]
# The penalty hardly touches the weight that earns its keep, and all but removes the other.
#
# Its gradient is a multiple of $w$, which we call $\lambda w$ (lambda). If $g$ is the gradient that
# the data gives, a step of descent is now
#
# $$
# \begin{aligned}
# w &\leftarrow w - \eta\,(g + \lambda w) \\
# &= (1 - \eta\lambda)\,w - \eta g
# \end{aligned}
# $$
#
# Each step shrinks the weight a little, and so the method is called **weight decay**. Our
# optimisers add $\lambda w$ to each gradient for you, if you pass $\lambda$ as `weight_decay=`.
# That is what our `decay` is for.


# %%
def report(name, net):
    fitted, held_out = loss_on(net, training), loss_on(net, validation)
    print(f"{name}: training {fitted:.3f}, validation {held_out:.3f},")
    print(f"which is {held_out / free_loss:.0%} of the free net's")


decayed = new_net()
learn(decayed, decay=0.003)
report("Weight decay", decayed)
show(decayed).savefig("11_decay.svg")

# %% [markdown]
# The sharp kinks have gone. The net fits the training points worse, and new points better. Try a
# decay of 0.3: the net can then no longer afford even the wave, and both losses are high. That is
# **underfitting**. The validation loss is how we find the amount between the two.
#
# **11a. The penalty.** Weight decay adds `decay * w` to the gradient of each weight `w`. Write the
# penalty that has just that gradient. `parameters` is a list of tensors, of any shapes. Return a
# tensor of one number.


# %% Answer 11a
def penalty(parameters, decay):
    raise NotImplementedError


# %%
with exercise("11a"):
    some = [tg.Parameter(fresh.normal(size=shape)) for shape in [3, (2, 2)]]
    price = fresh.uniform(0.05, 0.5)
    charge = penalty(some, price)
    expect(isinstance(charge, tg.Tensor), "Return a tensor. Use the parameters, not their .data.")
    expect(charge.size == 1, "Return one number: add up over all the weights.")
    for one, gradient in zip(some, tg.gradients(charge, some), strict=True):
        hint = "What is the slope of k * w**2? Every weight must be in the sum."
        expect_close("penalty's gradient", gradient, price * one.data, hint)

# %% [markdown]
# ## Dropout
#
# To reach one stray point and spoil no other, several neurons must work together, each cancelling
# the others' side effects. We can make such teamwork unreliable. At every step, and for every row,
# **dropout** sets each activation to 0 with a chance $p$. A neuron can then count on no other, and
# has to be useful by itself.
#
# When the net is put to use, we want all its neurons, and the same answer every time. So dropout is
# switched off. But then the next layer would receive larger sums than it was trained on.
#
# Take an activation of 6, with $p = 0.25$. In four steps, the next layer might see 6, 0, 6, 6,
# whose mean is only 4.5. To mend that, we scale up the survivors during training: 8, 0, 8, 8 has a
# mean of 6. In general, $h$ survives in a share $1 - p$ of the steps, and
#
# $$
# (1 - p) \cdot \frac{h}{1 - p} + p \cdot 0 = h
# $$
#
# Backprop needs nothing new. Each activation is multiplied by a number, either 0 or $1 / (1 - p)$,
# so its gradient is multiplied by the same number.
#
# A layer must therefore know whether it is being trained. It starts in **training mode**. `.eval()`
# puts it in **evaluation mode**, and `.train()` puts it back. Called on a whole net, they switch
# every layer in it.

# %%
tg.seed(SEED)
drop = nn.Dropout(0.25)
h = tg.Parameter(np.full(12, 6.0))  # twelve sixes
out = drop(h)
out.sum().backward()
print("In training:", out.data)
print("Gradient:", h.grad.round(2))

drop.eval()
print("In evaluation:", drop(h).data)

# %% [markdown]
# Each 6 became 0 or 8, and no gradient reaches those that were dropped. In evaluation mode the
# layer does nothing. Now slip one into our net.

# %%
dropping = new_net(nn.Dropout(0.3))
learn(dropping)
dropping.eval()
report("Dropout", dropping)
show(dropping).savefig("11_dropout.svg")

# %% [markdown]
# Again the net no longer reaches every point, and does better on new ones. Dropout is most at home
# in large nets, with $p$ from 0.1 to 0.5.
#
# **11b. Write dropout.** Write what the layer does in training, in NumPy. `h` is an array, and `p`
# is the chance of dropping each number in it. Return an array of the same shape.
# `rng.random(h.shape)` gives an array of numbers that are spread evenly between 0 and 1.


# %% Answer 11b
def dropout(h, p):
    raise NotImplementedError


# %%
with exercise("11b"):
    for chance in fresh.uniform([0.2, 0.6], [0.4, 0.8]):
        given = fresh.uniform(1, 5, (300, 300))
        dropped = dropout(given.copy(), chance)
        expect(np.shape(dropped) == given.shape, "Return an array of the same shape as h.")
        hint = "Drop each number by itself, with chance p."
        expect_close("share of zeros", np.mean(dropped == 0), chance, hint, rtol=0.05)
        scaled = np.where(dropped == 0, 0, given / (1 - chance))
        expect_close("result", dropped, scaled, "What keeps the mean the same, for any p?")

# %% [markdown]
# ## Early stopping
#
# Look again at the two loss curves. The free net was a good net once, when its validation loss was
# at its lowest. We only had to stop there. This is **early stopping**, and it even saves time.
#
# We cannot know that a loss is the lowest until we have gone past it, and one rise may be only a
# bump. So we keep a copy of the best weights so far, and give up after some number of epochs in a
# row with no new lowest loss. That number is the **patience**. Here is a run with a patience of 2.
#
# | Epoch | Validation loss | What we do |
# |---|---|---|
# | 1 | 0.50 | The lowest so far: copy the weights |
# | 2 | 0.55 | Wait (1) |
# | 3 | 0.30 | The lowest so far: copy the weights |
# | 4 | 0.40 | Wait (1) |
# | 5 | 0.35 | Wait (2), so stop, and put back the copy from epoch 3 |
#
# **11c. Write early stopping.** `run_epoch()` trains `net` for one epoch, and `validation_loss()`
# returns its present validation loss, as a plain number. Call them in turn, and stop as in the
# table. Leave `net` with its best weights. Nothing need be returned.
#
# `saved = net.state_dict()` makes a copy of all the weights, and `net.load_state_dict(saved)` puts
# them back. `np.inf` is infinity, which is above any loss.


# %% Answer 11c
def stop_early(net, run_epoch, validation_loss, patience):
    raise NotImplementedError


# %%
def try_stopping(patience):
    """The net's one weight counts the epochs, and its losses are fixed beforehand."""
    script = [100.0]
    for wait in [0, patience - 1, *fresh.integers(0, patience, 3), 0]:
        low = min(script)
        script += [*(low + np.sort(fresh.uniform(1, 5, wait))[::-1]), low - fresh.uniform(1, 5)]
    best = len(script) - 1
    script += [*(min(script) + np.sort(fresh.uniform(1, 5, patience))[::-1])]
    counter, epochs = nn.Neuron(1, init="zeros"), []

    def run_epoch():
        epochs.append(1)
        if len(epochs) == len(script):
            raise NotYet(
                f"With a patience of {patience}, you went on too long. Stop after that many epochs "
                "in a row with no new lowest loss. To beat the epoch before is not enough."
            )
        counter.weight.data = counter.weight.data + 1

    stop_early(counter, run_epoch, lambda: script[int(counter.weight.item())], patience)
    expect(
        len(epochs) == len(script) - 1,
        f"With a patience of {patience}, you stopped too soon. Wait for that many epochs, and "
        "start the count again at each new lowest loss.",
    )
    expect(counter.weight.item() == best, "You stopped in time. Now put the best weights back.")


with exercise("11c"):
    for allowed in (2, 3, 5):
        try_stopping(allowed)

# %% [markdown]
# ## Exercises
#
# **11d. More rows.** We train the free net again, with no regularisation, on 100 noisy points in
# place of 16. What happens to the *training* loss that it ends with?

# %% Answer 11d
guess = ...  # "rises", "falls" or "stays"

# %%
with exercise("11d", guess):
    expect(guess in ("rises", "falls", "stays"), 'Answer "rises", "falls" or "stays".')
    more, wiser = noisy_wave(100, np.random.default_rng(SEED)), new_net()
    print("Training on 100 points...")
    learn(wiser, rows=more)
    before, after = loss_on(free, training).item(), loss_on(wiser, more).item()
    seen = "rises" if after > 1.2 * before else "falls" if after < before / 1.2 else "stays"
    expect(guess == seen, "Is the noise of 100 points easier or harder to learn by heart?")
    print(f"It went from {before:.3f} to {after:.3f}: there is more noise than the net can learn.")
    print("So a higher training loss can be good news.")

# %% [markdown]
# **11e. Find the bug.** `check_up` is meant to be called between epochs. It should return the net's
# loss on the given rows, as a plain number, and leave the net ready for more training. But for a
# net with dropout, it gives a different answer every time. Mend it.


# %% Answer 11e
def check_up(net, X, y):
    with tg.no_grad():
        loss = nn.mse(net(X), y)
    return loss.item()


# %%
with exercise("11e"):
    patient = nn.Sequential(nn.Linear(1, 16, "tanh"), nn.Dropout(0.5), nn.Neuron(16))
    sample = noisy_wave(30, fresh)
    yours = check_up(patient, *sample)
    still_drops = patient[1].training
    hint = "`no_grad` only stops the graph from being built. What switches dropout off?"
    expect_close("loss", yours, loss_on(patient.eval(), sample), hint)
    expect(still_drops, "The loss is right, but the next epoch would run with no dropout.")

# %% [markdown]
# **11f. A careless teacher.** Write `train(X, y)`, which builds a net, trains it with a loop of
# your own, and returns it. `X` holds 800 of the digits from lesson 9, in the shape `(800, 64)`, and
# `y` holds their labels. But about 40% of those labels have been replaced by random ones.
#
# Your net must give 10 logits for each row. The check puts it in evaluation mode, and scores it on
# other digits, with their true labels. The target is 85%. A net that learns every label by heart
# falls far short, so hold yours back, in any way that you like. One hidden layer of 64 ReLUs,
# batches of 100, and up to 60 epochs of Adam at 0.01 are plenty.


# %% Answer 11f
def train(X, y):
    raise NotImplementedError


# %%
with exercise("11f"):
    pictures, labels = data.digits()
    order = fresh.permutation(len(labels))
    pixels, labels = pictures.reshape(-1, 64)[order], labels[order]
    careless = np.where(fresh.random(800) < 0.4, fresh.integers(0, 10, 800), labels[:800])
    reader = train(pixels[:800].copy(), careless.copy())
    expect(isinstance(reader, nn.Module), "Return the net.")
    logits = reader.eval()(pixels).data
    expect(logits.shape == (len(labels), 10), "The net must give 10 logits for each row.")
    agrees = np.mean(logits[:800].argmax(axis=1) == careless)
    score = np.mean(logits[800:].argmax(axis=1) == labels[800:])
    print(f"It agrees with {agrees:.0%} of its labels, and reads {score:.1%} of the new digits.")
    hint = "It has learned wrong labels by heart. Hold it back more: try a decay near 0.01."
    expect(score >= 0.85, hint if agrees > 0.64 else "It underfits. Train more, or hold back less.")

# %% [markdown]
# ## The loop, once and for all
#
# You have now written every part of a training loop: the batches, the loss, the backward pass, the
# step, the two modes, the validation loss and early stopping. It is much the same for every net, so
# we keep a copy, called `tg.fit`. In each epoch, it does this:
#
# 1. It puts the net in training mode, and shuffles the rows into batches.
# 2. For each batch, it clears the gradients, finds the loss, runs backprop, and takes a step.
# 3. If you gave it validation rows, it finds their loss in evaluation mode, and stops early as you
#    did.
#
# It leaves the net in evaluation mode, and returns a **history**: a record of the run, which our
# plots can read. `history.loss` has the training loss of each epoch. Here is the free net again,
# this time with early stopping.

# %%
stopped = new_net()
history = tg.fit(
    stopped,
    *training,
    loss=nn.mse,
    optimizer=new_adam(stopped),
    epochs=2000,
    batch_size=16,
    validation=validation,
    patience=200,
)
ours = curves["training"][20]
print("The same loss as in our own loop:", np.allclose(history.loss[20], ours))
print(f"It ran {len(history.loss)} epochs, and went back to epoch {history.best_epoch}")
report("Stopped early", stopped)
tg.plot_loss(history).figure.savefig("11_stopped.svg")

# %% [markdown]
# It follows our own loop, until its patience runs out. If you leave out the loss, the optimiser or
# the rest, `tg.fit` chooses them for you. In this course we will name them, and will still write
# the loop out whenever it has something to teach.
#
# One job remains. We choose among our nets by their validation losses, and then, at last, open the
# test rows.

# %%
nets = {"free": free, "decay": decayed, "dropout": dropping, "stopped": stopped}
chosen = min(nets, key=lambda name: loss_on(nets[name], validation).item())
print(f"We choose '{chosen}'. Its test loss is {loss_on(nets[chosen], test):.3f}")

# %% [markdown]
# That is the score to report. It is under 0.16, from only 16 points, where the true wave itself
# would score about 0.09.
#
# ## What to remember
#
# - A net can learn the noise in its training rows. Only rows that it has never seen can tell you
#   how good it is.
# - Train on the training rows, choose by the validation rows, and use the test rows once.
# - Weight decay charges for large weights. Early stopping goes back to the lowest validation loss.
# - Dropout silences neurons at random, in training only. Call `.eval()` before you score a net, and
#   `.train()` before you go on.
# - `tg.fit` is the loop that you have written.
