# %% [markdown]
# # 22. Autoencoders
#
# Our nets can read a digit. Can one *write* a digit that nobody has written before?
#
# Choosing 64 pixels at random will not do it. Nearly all such pictures are speckle, because the
# pixels of a real digit depend on one another. But that gives us an idea. If they depend on one
# another, then far fewer than 64 numbers should describe a digit. Perhaps a net can find those
# numbers, and we can choose *them* at random.
#
# ## Through a narrow gap
#
# We join two nets. The **encoder** turns the 64 pixels $x$ into 8 numbers, called the **code**. In
# this lesson $z$ always means the code. The **decoder** turns it back into 64 pixels $\hat x$, and
# ends in a sigmoid to keep them between 0 and 1. The pair is an **autoencoder**. Its loss is the
# squared error of the rebuilt picture, summed over the pixels:
#
# $$
# L = \sum_i (\hat x_i - x_i)^2
# $$
#
# The target is the input, so we need no labels. Nobody tells the encoder what a code should be,
# either. Its gradient comes back through the decoder, so it learns whatever code the decoder can
# use. The digits are those of [lesson 9](09_softmax.py) (Alpaydin and Kaynak, 1998; CC BY 4.0),
# with the last 500 held out.

# %%
import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import data, nn
from tinygrad_edu.teaching.exercises import exercise, expect, expect_close, fresh, no_autodiff

SEED = 0
tg.seed(SEED)
rng = np.random.default_rng(SEED)
pixels = data.digits()[0].reshape(-1, 64)
X_train, X_test = pixels[:-500], pixels[-500:]


def error(rebuilt, X):
    return ((rebuilt - X) ** 2).sum(axis=1).mean()


# %% [markdown]
# In the next cell, `learn` is our usual loop, for any model that has a `loss` method. With no
# labels to deal, `tg.batches` gives the pictures alone. The autoencoder is a module of our own, as
# in [lesson 20](20_residual_nets.py). We only ever call its two halves, so it needs no `forward`.


# %%
def learn(model, epochs=40):
    optimizer = tg.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(1, epochs + 1):
        for batch in tg.batches(X_train, size=64):
            loss = model.loss(batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        if epoch % 10 == 0:
            print(f"Epoch {epoch}: loss {loss.item():.2f}")


class Autoencoder(nn.Module):
    def __init__(self):
        self.encoder = nn.MLP([64, 48, 8], "relu")
        self.decoder = nn.Sequential(nn.MLP([8, 48, 64], "relu"), tg.sigmoid)

    def loss(self, X):
        return error(self.decoder(self.encoder(X)), X)


# %% [markdown]
# We train it, and rebuild some held-out digits. For comparison, we also score the lazy answer of
# always drawing the average picture.

# %%
plain = Autoencoder()
learn(plain)
print(f"Error of the average picture: {error(X_train.mean(axis=0), X_test):.2f}")
print(f"Error of the autoencoder: {plain.loss(X_test).item():.2f}")

codes = plain.encoder(X_test).data
both = np.vstack([X_test[:4], plain.decoder(codes[:4]).data])
tg.plot_images(both.reshape(-1, 8, 8)).figure.savefig("22_rebuilt.svg")

# %% [markdown]
# The top row has four held-out digits, and below each is what came through the gap. Eight numbers
# keep most of a digit: the error is less than a third of the lazy one.
#
# Now to write. We draw 200 codes with `rng.normal`, and decode them. To put a number on the result,
# `strangeness` finds each picture's squared error from the nearest training digit, and takes the
# mean.


# %%
def strangeness(X):
    return np.mean([((X_train - x) ** 2).sum(axis=1).min() for x in X])


random_codes = rng.normal(size=(200, 8))
made = plain.decoder(random_codes).data
print(f"Strangeness of real digits: {strangeness(X_test):.2f}")
print(f"Strangeness of the autoencoder's: {strangeness(made):.2f}")
print("Means of the real codes:", codes.mean(axis=0).round(1))
print("Their spreads:", codes.std(axis=0).round(1))
tg.plot_images(made[:24].reshape(-1, 8, 8)).figure.savefig("22_plain.svg")

# %% [markdown]
# Many of these are blots and broken strokes. The decoder has only ever been given the codes of real
# digits. Those lie wherever training happened to leave them. Each number of our random codes has a
# mean of 0 and a spread of 1, and you can see that the real ones do not. We could try to chart
# where the real codes lie. But it is easier to make them fill the very region that we draw from,
# with no gaps.
#
# The **variational autoencoder**, or VAE, makes two changes. The encoder gives a small cloud of
# codes for each picture in place of one point, so that the gaps get filled. And the loss charges
# for a cloud that is unlike the one that we draw from. Each change needs some thought.
#
# ## Backprop through a random draw
#
# As in [lesson 12](12_deep_nets.py), we write $E[\ldots]$ for the average of something over very
# many draws. As with any average, the average of a sum is the sum of the averages, and a constant
# factor comes outside.
#
# Let $\epsilon$ be a draw from `rng.normal()`. Such draws pile up in a bell shape, which we call
# the **standard bell**. Their mean is 0 and their variance is 1, so $E[\epsilon] = 0$ and
# $E[\epsilon^2] = 1$. A cloud with its centre at $\mu$ (mu) and a spread of $\sigma$ (sigma) is the
# same bell, stretched and moved. NumPy will draw from it for us. Can we learn $\mu$ and $\sigma$
# that way? Try the loss $L = z^2$.

# %%
mu, sigma = tg.Value(1), tg.Value(2)
z = tg.Value(rng.normal(mu.item(), sigma.item()))
(z**2).backward()
print("gradients:", mu.grad, sigma.grad)

# %% [markdown]
# No gradient arrives. The draw happened outside the graph, and there is no path from $z$ back to
# $\mu$ or $\sigma$. The cure is to draw $\epsilon$ first, and do the stretching and moving
# ourselves:
#
# $$
# z = \mu + \sigma \epsilon
# $$
#
# The draws of $z$ are just as before. But the randomness is now an input, like data, and the rest
# is a product and a sum. This is called the **reparameterisation trick**. If the gradient $g$
# arrives at $z$, then
#
# $$
# \frac{\partial L}{\partial \mu} = g
# \qquad
# \frac{\partial L}{\partial \sigma} = g \epsilon
# $$
#
# These depend on the draw. Are they right on average? For $L = z^2$ we can find the average loss
# exactly:
#
# $$
# \begin{aligned}
# E[z^2] &= E[\mu^2 + 2 \mu \sigma \epsilon + \sigma^2 \epsilon^2] \\
# &= \mu^2 + 2 \mu \sigma \cdot 0 + \sigma^2 \cdot 1 \\
# &= \mu^2 + \sigma^2
# \end{aligned}
# $$
#
# Its slopes are $2\mu$ and $2\sigma$, which for our numbers are 2 and 4. Now take two draws, with
# $g = 2z$.
#
# | $\epsilon$ | $z$ | $g$ | $g \epsilon$ |
# |---|---|---|---|
# | $1$ | $3$ | $6$ | $6$ |
# | $-1$ | $-1$ | $-2$ | $2$ |
# | Average | | $2$ | $4$ |
#
# Each draw is wrong, but their average is right, because the slope of an average is the average of
# the slopes. A minibatch's gradient is rough in the same way, and descent copes with that. Our two
# draws were chosen to come out exactly, so let the engine try 100,000 real ones.

# %%
mu, sigma = tg.Value(1), tg.Value(2)
z = mu + sigma * rng.normal(size=100_000)
(z**2).mean().backward()
print(f"gradients: mu {mu.grad:.2f}, sigma {sigma.grad:.2f}")

# %% [markdown]
# **22a. Find the bug.** The trick works for other draws too. `low` and `high` are tracked tensors
# of one shape. For each element, `draw_between` should draw a number of its own, evenly from
# between the two, as `rng.uniform` does. Its numbers are fine, but no gradient reaches `low` or
# `high`. Mend it. `rng.random(shape)` gives even draws from 0 to 1.


# %% Answer 22a
def draw_between(low, high):
    return tg.Tensor(rng.uniform(low.data, high.data))


# %%
with exercise("22a"):
    starts = tg.Parameter(fresh.uniform(-3, 1, (500, 8)))
    ends = tg.Parameter(fresh.uniform(2, 5, (500, 8)))
    yours = draw_between(starts, ends)
    hint = "Draw from a fixed range first, and then stretch and move it with the tensors."
    expect(getattr(yours, "requires_grad", False), f"Your draw is outside the graph. {hint}")
    expect(yours.shape == starts.shape, "Return one draw for each element of low.")
    along = (yours.data - starts.data) / (ends.data - starts.data)
    hint = "A fixed draw of 0 should give low, and one of 1 should give high."
    expect(along.min() > -1e-9 and along.max() < 1 + 1e-9, f"Some are out of range. {hint}")
    uneven = np.abs(np.sort(along.ravel()) - np.linspace(0, 1, along.size)).max()
    shared = len(np.unique(along.round(9))) < along.size / 2
    hint = "The draws should cover the range evenly, with one for each element."
    expect(uneven < 0.08 and not shared, hint)
    yours.sum().backward()
    for name, end, wanted in [("low", starts, 1 - along), ("high", ends, along)]:
        expect(end.grad is not None, f"No gradient reaches {name}. Is it used as a tensor?")
        hint = "Use the tensors themselves, and never their .data."
        expect_close(f"gradient of {name}", end.grad, wanted, hint)

# %% [markdown]
# ## What should a cloud be charged?
#
# Here is the VAE's loss. We shall use it first, and then see where it comes from. It asks for two
# things: rebuild the picture, and keep its cloud near the standard bell. The number $\beta$ (beta)
# says how much the second counts.
#
# $$
# L = \sum_i (\hat x_i - x_i)^2 + \beta \, \text{KL}
# $$
#
# The charge is called the **KL term**, after Kullback and Leibler. Each of the eight numbers of a
# code has its own $\mu$ and $\sigma$, and adds this much to it:
#
# $$
# \frac{\mu^2 + \sigma^2 - 1}{2} - \log \sigma
# $$
#
# That is 0 for the standard bell. It grows if the cloud moves off centre, if it swells, or if it
# shrinks towards a point.
#
# A spread must be positive, and a net's output may not be. So our encoder will give $\log \sigma$,
# and we take its `exp`. Here are three clouds, in two numbers of a code, with the charge for each
# number.


# %%
def kl_term(mu, log_sigma):
    return (mu**2 + tg.exp(2 * log_sigma) - 1) / 2 - log_sigma


clouds = {}
for mu, sigma in [(0, 1), (0.5, 0.5), (3, 0.1)]:
    which = f"centre {mu}, spread {sigma}"
    clouds[which] = mu + sigma * random_codes[:, :2]
    print(f"{which}: charged {kl_term(mu, np.log(sigma)):.2f}")

picture = tg.plot_points(clouds)
picture.set_xlabel("first number of the code")
picture.set_ylabel("second number")
picture.figure.savefig("22_clouds.svg")

# %% [markdown]
# The widest cloud is the standard bell, which we shall draw from. The cloud inside it pays little.
# The small, distant one pays dearly, and a random code would almost never land in it.
#
# **22b. The encoder's gradients, by hand.** Take a code of one number, $z = \mu + \sigma \epsilon$.
# The decoder sends the gradient `g` back to $z$, and the loss also has `beta` times the KL term.
# Return the pair of gradients of the whole loss, with respect to `mu` and to `log_sigma`. All five
# arguments are plain numbers. Do not use the engine.


# %% Answer 22b
def encoder_gradients(mu, log_sigma, epsilon, g, beta):
    raise NotImplementedError


# %%
with exercise("22b"):
    for _ in range(3):
        given = fresh.uniform(0.3, 1.5, 5) * [*fresh.choice([-1, 1], 4), 1]
        centre, log_spread = tg.Value(given[0]), tg.Value(given[1])
        drawn = centre + tg.exp(log_spread) * given[2]
        (given[3] * drawn + given[4] * kl_term(centre, log_spread)).backward()
        with no_autodiff():
            yours = encoder_gradients(*given)
        expect(np.shape(yours) == (2,), "Return two numbers: for mu, and then for log_sigma.")
        hint = "There are two paths: one through z, and one through beta times the KL term."
        expect_close("gradient of mu", yours[0], centre.grad, hint)
        hint = "Sigma is exp(log_sigma), so both paths need the slope of exp."
        expect_close("gradient of log_sigma", yours[1], log_spread.grad, hint)

# %% [markdown]
# ## A net that writes
#
# The encoder now has 16 outputs: eight centres, and eight logs of spreads. Each picture gets one
# new draw at each step.


# %%
class VAE(nn.Module):
    def __init__(self, beta):
        self.encoder = nn.MLP([64, 48, 16], "relu")
        self.decoder = nn.Sequential(nn.MLP([8, 48, 64], "relu"), tg.sigmoid)
        self.beta = beta

    def cloud(self, X):
        outputs = self.encoder(X)
        return outputs[:, :8], outputs[:, 8:]

    def loss(self, X):
        mu, log_sigma = self.cloud(X)
        z = mu + tg.exp(log_sigma) * rng.normal(size=mu.shape)
        kl = kl_term(mu, log_sigma).sum(axis=1).mean()
        return error(self.decoder(z), X) + self.beta * kl


# %% [markdown]
# We train it in the same loop, with $\beta = 0.1$, and decode the same 200 random codes as before.

# %%
vae = VAE(beta=0.1)
learn(vae)
made = vae.decoder(random_codes).data
print(f"Strangeness of the VAE's: {strangeness(made):.2f}")
tg.plot_images(made[:24].reshape(-1, 8, 8)).figure.savefig("22_vae.svg")

# %% [markdown]
# Not all of these are good digits, but more of them are, and their strangeness is close to that of
# real ones. They are also blurred, and blur helps that score, so trust your eyes as well. The
# clouds of different pictures overlap, so one code must stand for several pictures, and the decoder
# draws something between them. [Lesson 23](23_diffusion.py) begins with that fault.
#
# ## Where the loss comes from
#
# This section and the next derive the loss. They are the hardest part of the lesson, and the
# exercises do not need them.
#
# Go back to what we want. We will draw a code, and the decoder will make a picture from it. We want
# that process to give a high chance $p(x)$ to each real digit $x$. As in [lesson 5](05_titanic.py),
# the loss is minus the log of that chance.
#
# Suppose for now that there are only two codes, and that we toss a coin between them. Read
# $p(\ldots)$ as "the chance of". So $p(z)$ is the chance of drawing the code $z$. And
# $p(x \mid z)$, read as "$x$ given $z$", is the chance that this code then gives our picture. Say
# that the second chance is 0.6 for one code and 0.2 for the other. As in a tree diagram, multiply
# along each branch, and add:
#
# $$
# \begin{aligned}
# p(x) &= \sum_z p(z) \, p(x \mid z) \\
# &= 0.5 \cdot 0.6 + 0.5 \cdot 0.2 = 0.4
# \end{aligned}
# $$
#
# With eight real numbers in a code, there are too many branches to add up. Trying a few at random
# is no use, since almost none would give this picture. We need to be told where to look, and that
# is the encoder's job. It sees our picture, and gives each code a chance $q(z)$. (Another picture
# would get another $q$.) Multiply and divide each branch by $q(z)$:
#
# $$
# \begin{aligned}
# p(x) &= \sum_z q(z) \, r(z) \\
# r(z) &= \frac{p(z) \, p(x \mid z)}{q(z)}
# \end{aligned}
# $$
#
# A sum of values times their chances is an average. So $p(x) = E[r]$, over codes that are drawn
# from the encoder.
#
# We want the log of that average, but single draws can only give us an average of logs. The two are
# related. The curve of $\log$ bends down, so it lies below each of its tangents. Take the tangent
# at $m = E[r]$, whose slope is $1/m$:
#
# $$
# \log r \le \log m + \frac{r - m}{m}
# $$
#
# Average both sides. The last term averages to 0, which leaves $E[\log r] \le \log p(x)$. The log
# of a product is a sum of logs, so
#
# $$
# -\log r = -\log p(x \mid z) + \log \frac{q(z)}{p(z)}
# $$
#
# Change the signs in our inequality, which turns it round, and put this in:
#
# $$
# \begin{aligned}
# -\log p(x) \le {} & E[-\log p(x \mid z)] \\
# & + E\left[\log \frac{q(z)}{p(z)}\right]
# \end{aligned}
# $$
#
# The left side is the loss that we want, and cannot work out. The right side is a ceiling on it
# that we can work out, so we push the ceiling down. Its first term is the cost of *rebuilding* the
# picture from the encoder's codes. The second is the KL term, which is 0 when $q$ is the same as
# $p$. Here are both, for three encoders in our world of two codes.

# %%
p_code, p_picture = np.array([0.5, 0.5]), np.array([0.6, 0.2])
print(f"The true loss is {-np.log(p_code @ p_picture):.3f}")
for first in (0.5, 0.75, 0.95):
    q = np.array([first, 1 - first])
    rebuilding = q @ -np.log(p_picture)
    kl = q @ np.log(q / p_code)
    print(f"q = {first}: {rebuilding:.3f} + {kl:.3f} = {rebuilding + kl:.3f}")

# %% [markdown]
# The more the encoder favours the better code, the less rebuilding costs, and the more it is
# charged. The total never goes below the true loss. It touches it at $q = 0.75$, where the encoder
# favours each code in proportion to its branch, as 0.3 is to 0.1. So training the encoder brings
# the ceiling down towards the true loss, while training the decoder can lower the true loss itself.
#
# ## The two terms, for bells
#
# Our codes are real numbers, and here we take two facts on trust. The first is that the argument
# above still holds, with the *height* of a curve in place of each chance. (The chance of landing in
# a narrow strip is that height times the strip's width.) The second is the formula for the height
# of a bell:
#
# $$
# q(z) = \frac{1}{\sigma \sqrt{2\pi}} \, e^{-(z - \mu)^2 / (2\sigma^2)}
# $$
#
# Our $p(z)$ is the standard bell, which has $\mu = 0$ and $\sigma = 1$. Take the logs of both
# heights and subtract. The $\sqrt{2\pi}$ cancels, and $(z - \mu) / \sigma$ is $\epsilon$:
#
# $$
# \log \frac{q(z)}{p(z)} = -\log \sigma - \frac{\epsilon^2}{2} + \frac{z^2}{2}
# $$
#
# We know both of the averages that this needs: $E[\epsilon^2] = 1$, and
# $E[z^2] = \mu^2 + \sigma^2$. So
#
# $$
# \text{KL} = \frac{\mu^2 + \sigma^2 - 1}{2} - \log \sigma
# $$
#
# That is the charge that we used. The eight numbers of a code are drawn separately, so their
# chances multiply, and their KL terms add. Let us check the formula against an average over draws,
# with $\mu = 1$ and $\sigma = 2$.


# %%
def bell(z, mu, sigma):
    return np.exp(-(((z - mu) / sigma) ** 2) / 2) / (sigma * np.sqrt(2 * np.pi))


draws = rng.normal(1, 2, size=100_000)
print(f"By the formula: {kl_term(1, np.log(2)):.2f}")
print(f"By drawing: {np.log(bell(draws, 1, 2) / bell(draws, 0, 1)).mean():.2f}")

# %% [markdown]
# The two agree. That leaves the cost of rebuilding. We must say what $p(x \mid z)$ is, and this is
# a choice that we make. We suppose that each real pixel is the decoder's pixel, plus its own draw
# of bell-shaped noise with a spread of $s$. Minus the log of that bell's height is
# $(\hat x_i - x_i)^2 / (2s^2)$, plus a constant that has no gradient. The pixels' chances multiply,
# so these logs add, and the squared error is back. Multiply the whole ceiling by $2s^2$, and you
# have the VAE's loss, with $\beta = 2s^2$. So our $\beta$ of 0.1 supposes that each pixel is off by
# about $s = \sqrt{0.05} = 0.22$.
#
# ## Exercises
#
# **22c. Predict.** Was the KL term needed? We train `VAE(beta=0)`, which draws from its clouds but
# pays no charge for them. The spreads begin at about 1. What does their average do in training?

# %% Answer 22c
guess = ...  # "rises", "falls" or "stays"

# %%
with exercise("22c", guess):
    expect(guess in ("rises", "falls", "stays"), 'Answer "rises", "falls" or "stays".')
    stream, trial = rng.bit_generator.state, VAE(beta=0)
    before = np.exp(trial.cloud(X_test)[1].data).mean()
    learn(trial, epochs=10)
    rng.bit_generator.state = stream
    after = np.exp(trial.cloud(X_test)[1].data).mean()
    outcome = "falls" if after < before / 2 else "rises" if after > before * 2 else "stays"
    expect(guess == outcome, "Only rebuilding counts now. Does noise in the code ever help that?")
    print(f"The average spread went from {before:.2f} to {after:.3f}.")
    print("Noise only hinders rebuilding, so each cloud shrinks to a point.")
    print("Without the KL term, a VAE turns back into a plain autoencoder.")

# %% [markdown]
# **22d. Train a net to mend digits.** What an autoencoder knows about digits can also fill in what
# is missing. The check rubs out about half of the pixels of each test digit, at random, by setting
# them to 0. Write `train(X)`, which is given whole digits as rows of 64 pixels, and returns a
# trained net. The net takes damaged rows, and gives whole ones. Its `error` must be below 2.8.
#
# The gap need not be narrow this time. To keep each pixel of a batch with a chance of a half,
# multiply the batch by `rng.random(batch.shape) < 0.5`. The check calls `net(damaged)`, so a module
# of your own needs a `forward`.


# %% Answer 22d
def train(X):
    raise NotImplementedError


# %%
with exercise("22d"):
    yours = train(X_train.copy())
    expect(callable(yours), "Return the net itself, such as an nn.Sequential.")
    if isinstance(yours, nn.Module):
        yours.eval()
    holed = X_test * (fresh.random(X_test.shape) < 0.5)
    mended = yours(holed)
    expect(np.shape(mended) == holed.shape, "Your net should give 64 pixels for each row.")
    left = error(mended, X_test).item()
    print(f"The error is {error(holed, X_test):.2f} before mending, and {left:.2f} after.")
    hint = "In training, is the input damaged and the target whole? If so, try more epochs."
    expect(left < 2.8, f"The target is 2.8. {hint}")

# %% [markdown]
# ## What to remember
#
# - An autoencoder learns a short code by rebuilding its own input. It needs no labels.
# - To backprop through a random draw, draw the noise first, and write $z = \mu + \sigma \epsilon$.
#   One draw gives a rough gradient that is right on average.
# - A VAE's loss is the cost of rebuilding, plus the KL term. It comes from a ceiling on
#   $-\log p(x)$.
# - The KL term keeps each picture's cloud near the standard bell. So a code that is drawn from that
#   bell means something to the decoder.
