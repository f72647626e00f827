# %% Solution 16a
def top_chances(logits, k):
    lowest_kept = np.sort(logits)[-k]
    return tg.softmax(np.where(logits >= lowest_kept, logits, -np.inf))


# %% Solution 16b
def surprise(phrase):
    piece = encode(phrase)[None]
    return nn.cross_entropy(model(piece[:, :-1]), piece[:, 1:]).item()


# %% Solution 16c
guess = "far lower"


# %% Solution 16d
def embedding_gradient(codes, G, count):
    d_table = np.zeros((count, G.shape[1]))
    for place, code in enumerate(codes):
        d_table[code] += G[place]  # paths add
    return d_table


# %% Solution 16e
def fine_tune(net, codes):
    adam = tg.optim.Adam(net.parameters(), lr=0.005)
    for step in range(60):
        # Some of each batch is the old text, so that forgetting it has a cost.
        X_new, y_new = pieces_of(codes, rng.integers(0, len(codes) - CONTEXT, 6))
        X_old, y_old = pieces_of(seen, rng.integers(0, len(seen) - CONTEXT, 10))
        X, y = np.concatenate([X_new, X_old]), np.concatenate([y_new, y_old])
        loss = nn.cross_entropy(net(X), y)
        adam.zero_grad()
        loss.backward()
        adam.step()
        if step % 20 == 0:
            print(f"Step {step}: loss {loss.item():.2f}")
