# %% Solution 12a
def spread_for(n_in):
    return np.sqrt(1 / n_in)  # so that n_in * spread**2 is 1


# %% Solution 12b
def batch_norm(z, scale, shift):
    return scale * (z - z.mean(axis=0)) / tg.sqrt(z.var(axis=0) + 1e-5) + shift


# %% Solution 12c
guess = "fades"


# %% Solution 12d
def he_weights(shape):
    # W has a row for each input. And `normal` takes the spread, which is the root of the variance.
    return rng.normal(0, np.sqrt(2 / shape[0]), shape)


# %% Solution 12e
def train(X, y):
    layers = []
    for n_in in [2] + [16] * 9:
        # Batch norm scales up what the last sigmoid shrank, and so scales up the gradient too.
        layers += [nn.Linear(n_in, 16), nn.BatchNorm(16), tg.sigmoid]
    net = nn.Sequential(*layers, nn.Neuron(16))
    optimizer = tg.optim.Adam(net.parameters(), tg.optim.cosine_decay(0.02, 160))
    loss = nn.binary_cross_entropy_with_logits
    tg.fit(net, X, y, loss=loss, optimizer=optimizer, epochs=40, batch_size=100)
    return net
