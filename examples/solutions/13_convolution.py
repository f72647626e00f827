# %% Solution 13a
def slide(signal, kernel):
    places = len(signal) - len(kernel) + 1
    return np.array([signal[i : i + len(kernel)] @ kernel for i in range(places)])


# %% Solution 13b
def gradient_of_kernel(signal, upstream):
    # Weight j met signal[i + j] in result i. Adding up those shares is a convolution too.
    return slide(signal, upstream)


# %% Solution 13c
def gradient_of_signal(kernel, upstream):
    width = len(kernel)
    gradient = np.zeros(len(upstream) + width - 1)
    for i, g in enumerate(upstream):
        gradient[i : i + width] += g * kernel  # the windows overlap, and paths add
    return gradient


# %% Solution 13d
output_shape = (10, 8, 9, 9)  # (20 + 2 - 5) / 2 is 8.5: round down, and add 1
parameter_count = 8 * (3 * 5 * 5 + 1)

# %% Solution 13e
# The results are [6, 10, 4, 3], so m = 10 and the winner gets 2 * (10 - 7) = 6.
kernel_gradient = [6 * 4, 6 * 2]  # the winning window is [4, 2]
signal_gradient = [0, 6 * 2, 6 * 1, 0, 0]

# %% Solution 13f
guess = "sliding"


# %% Solution 13g
def train(X, y):
    net = nn.Sequential(
        nn.Conv2d(1, 32, 5, "relu"),  # gives maps of 12 by 12
        nn.MaxPool2d(12),  # pool the whole map, or the last layer will learn places
        nn.Flatten(),
        nn.Linear(32, 10),
    )
    optimizer = tg.optim.Adam(net.parameters(), lr=0.01)
    for epoch in range(8):
        for batch, answers in tg.batches(X, y, size=32):
            loss = nn.cross_entropy(net(batch), answers)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"Epoch {epoch + 1}: loss {loss.item():.2f}")
    return net
