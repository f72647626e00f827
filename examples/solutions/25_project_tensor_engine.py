# %% Solution 25a
def backward(result):
    order, seen = [], set()

    def visit(node):
        if node not in seen:
            seen.add(node)
            for each, _rule in node.inputs:
                visit(each)
            order.append(node)

    visit(result)
    result.grad = np.ones(result.data.shape)
    for node in reversed(order):
        for each, rule in node.inputs:
            each.grad += rule(node.grad)


# %% Solution 25b
def unbroadcast(g, shape):
    while g.ndim > len(shape):  # the axes that were added in front
        g = g.sum(axis=0)
    for axis, length in enumerate(shape):  # the axes that were stretched
        if length == 1:
            g = g.sum(axis=axis, keepdims=True)
    return g


# %% Solution 25c
def add(a, b):
    rules = [
        (a, lambda g: unbroadcast(g, a.data.shape)),
        (b, lambda g: unbroadcast(g, b.data.shape)),
    ]
    return Node(a.data + b.data, rules)


def multiply(a, b):
    # Each copy met a different element of the other factor, so multiply before the sum.
    rules = [
        (a, lambda g: unbroadcast(g * b.data, a.data.shape)),
        (b, lambda g: unbroadcast(g * a.data, b.data.shape)),
    ]
    return Node(a.data * b.data, rules)


# %% Solution 25d
def matmul(a, b):
    rules = [(a, lambda g: g @ b.data.T), (b, lambda g: a.data.T @ g)]
    return Node(a.data @ b.data, rules)


def relu(a):
    return Node(np.maximum(a.data, 0), [(a, lambda g: g * (a.data > 0))])


# %% Solution 25e
def exp(a):
    value = np.exp(a.data)
    return Node(value, [(a, lambda g: g * value)])


def log(a):
    return Node(np.log(a.data), [(a, lambda g: g / a.data)])


def total(a, axis):
    # Every element gets a copy of the gradient of the sum that it went into.
    value = a.data.sum(axis=axis, keepdims=True)
    return Node(value, [(a, lambda g: np.broadcast_to(g, a.data.shape))])


# %% Solution 25f
def cross_entropy(logits, labels):
    n, classes = logits.data.shape
    z = add(logits, Node(-logits.data.max(axis=1, keepdims=True)))
    log_S = log(total(exp(z), 1))
    minus_right = total(multiply(z, Node(-np.eye(classes)[labels])), 1)
    return multiply(total(add(log_S, minus_right), None), Node(1 / n))


# %% Solution 25g
def train(X, labels):
    W1, b1 = Node(rng.normal(0, 0.1, (64, 50))), Node(np.zeros(50))
    W2, b2 = Node(rng.normal(0, 0.1, (50, 10))), Node(np.zeros(10))
    for _ in range(20):
        order = rng.permutation(len(X))
        for start in range(0, len(X), 32):
            rows = order[start : start + 32]
            H = relu(add(matmul(Node(X[rows]), W1), b1))
            backward(cross_entropy(add(matmul(H, W2), b2), labels[rows]))
            for parameter in (W1, b1, W2, b2):
                parameter.data -= 0.2 * parameter.grad
                parameter.grad = np.zeros(parameter.data.shape)
    return W1, b1, W2, b2
