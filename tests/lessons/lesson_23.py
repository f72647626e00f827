CLAIMS = [
    (r"One jump: mean radius ([\d.]+)", 0, 0.3),
    (r"One jump: mean radius \S+ on the ring (\d+)%", 0, 0),
    (r"Average velocity: (\S+)", -0.47, -0.37),
    (r"Step 2000: loss ([\d.]+)", 1.5, 2.5),
    (r"40 steps: mean radius \S+ on the ring (\d+)%", 91, 100),
    (r"In 1: mean radius ([\d.]+)", 0, 0.4),
]
MISTAKES = {
    "23a": [("x_t - t * v", "x_t - v", "been walking"), ("(1 - t) * v", "t * v", "still to walk")],
    "23b": [
        ("1 / (1 + np.exp(-(0.5**2) / 2))", "0.5", "bell's height"),
        ("* 1.5", "* 0.5", "noise minus its x"),
    ],
    "23c": [('"middle"', '"ring"', "the place is epsilon itself")],
    "23d": [("- d * velocity(points, t)", "- velocity(points, t) / steps", "How much time")],
    "23e": [("labels[rows]", "labels[:128]", "its own point")],
}
OTHER_WAYS = {
    "23b": ["share_from_one = 0.531\naverage_velocity = 0.172"],
    "23d": [
        """
def walk_back_from(points, start, steps):
    for t in np.linspace(start, 0, steps + 1)[1:]:
        points = points - start / steps * velocity(points, t)
    return points
"""
    ],
    "23e": [
        """
def train(points, labels):
    x, label = np.tile(points, (30, 1)), np.tile(labels, 30)
    epsilon, t = rng.normal(size=x.shape), rng.random((len(x), 1))
    X = np.column_stack([x + t * (epsilon - x), t, label])
    model = nn.MLP([4, 32, 32, 32, 2], "relu")
    adam = tg.optim.Adam(model.parameters(), lr=0.003)
    tg.fit(model, X, epsilon - x, loss=nn.mse, optimizer=adam, epochs=6, batch_size=256)
    return model
"""
    ],
}

UNPRINTED = """
turned = np.arctan2(*route[-1].T)
assert np.histogram(turned, 12, (-np.pi, np.pi))[0].min() > 10  # all the way round
radii = np.linalg.norm(route, axis=-1)
assert np.mean(radii[5] < radii[0]) > 0.8  # most first drift in
"""
