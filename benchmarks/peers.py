"""Each workload in the other tools, written as their own documentation does it."""

import autograd
import autograd.numpy as anp
import jax
import micrograd.engine
import micrograd.nn
import numpy as np
import torch

jax.config.update("jax_enable_x64", True)


def by_hand(work):
    """NumPy, with the derivatives worked out on paper. Like the others, it computes the loss."""
    x, y, lr = work.x, work.y, work.lr
    params = [p.copy() for p in work.params]

    def train_line(steps):
        m, c = params
        for _ in range(steps):
            error = m * x + c - y
            loss = np.mean(error**2)
            m -= lr * 2 / len(x) * (error * x).sum()
            c -= lr * 2 / len(x) * error.sum()
        params[:] = m, c
        return loss

    def train_net(steps):
        layers = list(zip(params[::2], params[1::2], strict=True))
        for _ in range(steps):
            inputs = [x]
            for w, b in layers[:-1]:
                inputs.append(np.maximum(inputs[-1] @ w + b, 0))
            error = inputs[-1] @ layers[-1][0] + layers[-1][1] - y
            loss = np.mean(error**2)
            g = 2 / error.size * error
            for h, (w, b) in zip(inputs[::-1], layers[::-1], strict=True):
                dw, db = h.T @ g, g.sum(axis=0)
                if h is not x:
                    g = g @ w.T * (h > 0)
                w -= lr * dw
                b -= lr * db
        return loss

    return train_line if work.name == "neuron" else train_net, lambda: params


def pytorch(work):
    x, y = (torch.tensor(a).reshape(len(a), -1) for a in (work.x, work.y))
    linears, parts = [], []
    for w, b in zip(work.params[::2], work.params[1::2], strict=True):
        w = np.atleast_2d(w)
        linears.append(torch.nn.Linear(*w.shape, dtype=x.dtype))
        linears[-1].load_state_dict({"weight": torch.tensor(w.T), "bias": torch.tensor(b.ravel())})
        parts += [linears[-1], torch.nn.ReLU()]
    net = torch.nn.Sequential(*parts[:-1]) if len(linears) > 1 else linears[0]
    optimizer = torch.optim.SGD(net.parameters(), lr=work.lr)

    def train(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(net(x), y).backward()
            optimizer.step()

    return train, lambda: [p.detach().numpy().T for p in net.parameters()]


def _loss(xp, params, x, y):
    if x.ndim == 1:
        return xp.mean((params[0] * x + params[1] - y) ** 2)
    for w, b in zip(params[:-2:2], params[1:-2:2], strict=True):
        x = xp.maximum(xp.dot(x, w) + b, 0)
    return xp.mean((xp.dot(x, params[-2]) + params[-1] - y) ** 2)


def hips_autograd(work):
    params = list(work.params)
    loss_and_grads = autograd.value_and_grad(lambda params: _loss(anp, params, work.x, work.y))

    def train(steps):
        for _ in range(steps):
            _, grads = loss_and_grads(params)
            params[:] = [p - work.lr * g for p, g in zip(params, grads, strict=True)]

    return train, lambda: params


def jax_jit(work, scan=False):
    params, x, y = jax.device_put((list(work.params), work.x, work.y))

    def update(params, x, y):
        loss, grads = jax.value_and_grad(_loss, 1)(jax.numpy, params, x, y)
        return jax.tree.map(lambda p, g: p - work.lr * g, params, grads), loss

    def many(params, x, y, steps):
        return jax.lax.scan(lambda params, _: (update(params, x, y)[0], None), params, length=steps)

    step, scanned = jax.jit(update), jax.jit(many, static_argnums=3)

    def train(steps):
        nonlocal params
        if scan:
            params, _ = scanned(params, x, y, steps)
        else:
            for _ in range(steps):
                params, _ = step(params, x, y)
        jax.block_until_ready(params)

    return train, lambda: params


def karpathy_micrograd(work):
    net = micrograd.nn.MLP(work.x.shape[1], [len(b) for b in work.params[1::2]])
    for layer, w, b in zip(net.layers, work.params[::2], work.params[1::2], strict=True):
        for neuron, column, bias in zip(layer.neurons, w.T, b, strict=True):
            for value, number in zip(neuron.parameters(), [*column, bias], strict=True):
                value.data = float(number)
    rows = [list(map(micrograd.engine.Value, row)) for row in work.x.tolist()]
    targets = work.y[:, 0].tolist()

    def train(steps):
        for _ in range(steps):
            loss = sum((net(x) - y) ** 2 for x, y in zip(rows, targets, strict=True)) / len(rows)
            net.zero_grad()
            loss.backward()
            for p in net.parameters():
                p.data -= work.lr * p.grad

    def arrays():
        for layer in net.layers:
            yield np.array([[w.data for w in neuron.w] for neuron in layer.neurons]).T
            yield np.array([neuron.b.data for neuron in layer.neurons])

    return train, lambda: [*arrays()]
