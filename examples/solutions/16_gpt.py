# %% Solution 16a
def top_chances(logits, k):
    lowest_kept = np.sort(logits)[-k]
    return tg.softmax(np.where(logits >= lowest_kept, logits, -np.inf))


# %% Solution 16b
def surprise(phrase):
    piece = encode(phrase)[None]
    return nn.cross_entropy(model(piece[:, :-1]), piece[:, 1:]).item()
