CLAIMS = [
    "of 39 kinds",
    "';' is followed by ' ': 100% 'q' is followed by 'u': 98%",
    (r"Order 1: training loss \S+ validation loss (\S+)", 2.365, 2.385),  # so the target is 2.13
    (r"Order 3: training loss \S+ validation loss (\S+)", 1.7, 1.85),
    (r"Order 6: training loss \S+ validation loss (\S+)", 2.3, 3),
    (r"The net has a validation loss of (\d\.\d+)", 1.7, 2.13),
    (r"Your test loss is ([\d.]+)", 1.4, 1.65),
]
MISTAKES = {
    "27a": [
        ("len(codes) - size)", "len(codes) - size - 1)", "every place"),
        ("codes[starts + size]", "codes[starts + 1]", "just after"),
    ],
    "27b": [("[np.arange(len(y)), y]", "[:, y]", "whole columns")],
    "27c": [
        ("row[-k:]", "row[:k]", "LAST k"),
        ("found / found.sum(axis=1, keepdims=True)", "found", "add up to 1"),
    ],
    "27d": [('"falls then rises"', '"falls"', "never met")],
    "27e": [
        ("size = 4", "size = 1", "more than the last character"),
        ("    size = 4", "    return counter(codes, 3)", "Train a net"),
    ],
    "27f": [("(a - b)", "a", "both paths"), ("np.mean", "np.sum", "mean over the rows")],
    "27g": [("net_model(codes)", "counter(codes, 3)", "different places")],
}
OTHER_WAYS = {
    "27e": [
        """
def net_model(codes):
    last = lambda result: result[0][:, -1]
    net = nn.Sequential(nn.Embedding(39, 16), nn.RNN(16, 48), last, nn.Linear(48, 39))
    adam = tg.optim.Adam(net.parameters(), lr=0.01)
    X, y = examples(codes, CONTEXT)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=adam, epochs=2, batch_size=128)
    return lambda contexts: tg.softmax(net(contexts).data)
"""
    ],
    "27g": [
        """
def best_model(codes):
    models = [counter(codes, k) for k in (2, 3, 4)]
    return lambda contexts: sum(model(contexts) for model in models) / 3
"""
    ],
}
