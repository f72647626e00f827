CLAIMS = [
    (r"Plain net, moved by 0: (\d+)%", 85, 100),
    (r"Plain net, moved by 1: (\d+)%", 35, 58),
    (r"Plain net, moved by 2: (\d+)%", 0, 20),
    "z = [-1. 4. -2.]",
    "gradient of k: [ 1. 17.]",
    "gradient of x: [ 2. -5. 8. -3.]",
    "results: [-1. 4. 12.]",
    "padding 0, stride 1: (1, 2, 10, 10)",
    "padding 1, stride 1: (1, 2, 12, 12)",
    "padding 1, stride 2: (1, 2, 6, 6)",
    "[[ 0. 10.] [ 0. 0.]]",
    (r"Sliding net, moved by 1: (\d+)%", 81, 100),
    (r"Sliding net, moved by 2: (\d+)%", 81, 100),
    (r"plain net has 9,930 parameters, and reads ([\d.]+)%", 50, 82),
    (r"convolutional net has 6,842 parameters, and reads ([\d.]+)%", 88, 100),
]
MISTAKES = {
    "13a": [("@ kernel", "@ kernel[::-1]", "not flipped"), (" + 1\n", "\n", "Count the places")],
    "13b": [("slide(signal, upstream)", "slide(signal, upstream[::-1])", "first weight meet")],
    "13c": [("+= g", "= g", "several windows")],
    "13d": [("9, 9)", "8, 8)", "add the first window"), ("3 * 5 * 5", "5 * 5", "each channel")],
    "13e": [("[6 * 4, 6 * 2]", "[4, 2]", "slope of L"), ("6 * 2, 6 * 1", "6, 6", "Which weight")],
    "13f": [('"sliding"', '"both"', "neighbours")],
    "13g": [
        (
            '32, 5, "relu"),  # gives maps of 12 by 12\n        nn.MaxPool2d(12)',
            '8, 5, "relu"),\n        nn.MaxPool2d(6)',
            "cover each whole map",
        ),
        ("MaxPool2d(12)", "MaxPool2d(7)", "cover each whole map"),  # the rest is dropped
    ],
}
OTHER_WAYS = {
    "13a": ['def slide(signal, kernel):\n    return np.correlate(signal, kernel, "valid")'],
    "13c": ["def gradient_of_signal(kernel, upstream):\n    return np.convolve(kernel, upstream)"],
    "13g": [
        """
def train(X, y):
    net = nn.Sequential(
        nn.Conv2d(1, 8, 3, "relu"), nn.Conv2d(8, 24, 3, "relu"),
        nn.MaxPool2d(12), nn.Flatten(), nn.Linear(24, 10),
    )
    adam = tg.optim.Adam(net.parameters(), lr=0.01)
    tg.fit(net, X, y, loss=nn.cross_entropy, optimizer=adam, epochs=8, batch_size=32)
    return net
"""
    ],
}
