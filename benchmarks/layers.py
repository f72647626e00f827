"""Every layer, loss and optimiser against PyTorch, forward and backward, on random settings.

`python -m benchmarks.layers [cases]` prints the largest difference, and fails above 1e-9.
"""

import sys
import warnings

import numpy as np
import torch
from torch.nn import functional

import tinygrad_edu as tg
from tinygrad_edu import nn

TOLERANCE = 1e-9
torch.set_default_dtype(torch.float64)
warnings.filterwarnings("ignore", "Using padding='same'")
random = np.random.default_rng(0)


def between(low, high, count=None):
    drawn = random.integers(low, high + 1, count)
    return int(drawn) if count is None else tuple(drawn.tolist())


def flip():
    return bool(random.integers(2))


def flat(results):
    if isinstance(results, tuple | list):
        return [item for result in results for item in flat(result)]
    return [results]


def difference(ours, theirs, *shapes):
    """Both are functions of arrays of these shapes. Compare their results and their gradients."""
    arrays = [random.normal(size=shape) for shape in shapes]
    our_inputs = [tg.Parameter(array) for array in arrays]
    their_inputs = [torch.tensor(array, requires_grad=True) for array in arrays]
    pairs = list(zip(flat(ours(*our_inputs)), flat(theirs(*their_inputs)), strict=True))
    weights = [random.normal(size=a.shape) for a, _ in pairs]
    sum((a * w).sum() for (a, _), w in zip(pairs, weights, strict=True)).backward()
    sum((b * torch.tensor(w)).sum() for (_, b), w in zip(pairs, weights, strict=True)).backward()
    compared = [(a.data, b.detach().numpy()) for a, b in pairs]
    compared += [(a.grad, b.grad.numpy()) for a, b in zip(our_inputs, their_inputs, strict=True)]
    assert all(a.shape == b.shape for a, b in compared)
    return np.max([np.abs(a - b).max() for a, b in compared])


def holding(layer, **parameters):
    """`layer`, with the parameters at these paths replaced."""
    for path, parameter in parameters.items():
        owner, _, name = path.rpartition(".")
        setattr(layer.named_modules()[owner], name, parameter)
    return layer


def convolution(axes):
    n_in, n_out, size = between(1, 3), between(1, 3), between(1, 4, axes)
    options = {"stride": between(1, 3, axes), "padding": between(0, 3, axes)}
    options = {"padding": "same"} if random.random() < 0.3 else options
    options["dilation"] = between(1, 3, axes)
    layer = getattr(nn, f"Conv{axes}d")(n_in, n_out, size, **options)
    return difference(
        lambda x, w, b: holding(layer, weight=w, bias=b)(x),
        lambda *arrays: getattr(functional, f"conv{axes}d")(*arrays, **options),
        *[(between(1, 3), n_in, *between(10, 15, axes)), (n_out, n_in, *size), (n_out,)],
    )


def pooling(ours, theirs):
    size = between(1, 4, 2)
    padding = tuple(between(0, n // 2) for n in size)
    options = {"stride": between(1, 4, 2) if flip() else None, "padding": padding}
    shape = (*between(1, 3, 2), *between(4, 11, 2))
    return difference(ours(size, **options), lambda x: theirs(x, size, **options), shape)


def upsampling():
    factor = between(1, 3, 2)
    peer = torch.nn.Upsample(scale_factor=factor)
    return difference(lambda x: nn.upsample(x, factor), peer, between(1, 4, 4))


def batch_norm():
    n, momentum = between(1, 4), random.random()
    layer = nn.BatchNorm(n, momentum=momentum)
    mean, var = torch.zeros(n), torch.ones(n)

    def ours(first, second, third, w, b):
        holding(layer, weight=w, bias=b)
        return layer(first), layer(second), layer.eval()(third)

    def theirs(*arrays):
        return [
            functional.batch_norm(x, mean, var, *arrays[3:], training=i < 2, momentum=momentum)
            for i, x in enumerate(arrays[:3])
        ]

    shapes = [(between(2, 5), n, *between(1, 4, between(0, 2))) for _ in range(3)]
    return difference(ours, theirs, *shapes, (n,), (n,))


def layer_norm():
    n = between(2, 6)
    return difference(
        lambda x, w, b: holding(nn.LayerNorm(n), weight=w, bias=b)(x),
        lambda x, w, b: functional.layer_norm(x, (n,), w, b),
        *[(*between(1, 3, between(1, 2)), n), (n,), (n,)],
    )


def recurrent(name):
    rows, time, n_in, n = between(1, 4), between(1, 20), between(1, 3), between(1, 4)
    lengths = between(1, time, rows) if flip() else None
    layer, peer = getattr(nn, name)(n_in, n), getattr(torch.nn, name)(n_in, n, batch_first=True)
    width = layer.bias.size

    def ours(x, w_in, w_hidden, bias, *rest):
        holding(layer, weight_input=w_in, weight_hidden=w_hidden / 2, bias=bias)
        if name == "GRU":
            layer.bias_hidden = rest[1]
        return layer(x, state=rest if name == "LSTM" else rest[0], lengths=lengths)

    def theirs(x, w_in, w_hidden, bias, *rest):
        extra = torch.cat([torch.zeros(2 * n), rest[1]]) if name == "GRU" else torch.zeros(width)
        values = w_in.T, w_hidden.T / 2, bias, extra
        weights = dict(zip(peer.state_dict(), values, strict=True))
        state = tuple(part[None] for part in rest) if name == "LSTM" else rest[0][None]
        rnn = torch.nn.utils.rnn
        x = rnn.pack_padded_sequence(x, lengths or [time] * rows, True, enforce_sorted=False)
        outputs, last = torch.func.functional_call(peer, weights, (x, state))
        outputs = rnn.pad_packed_sequence(outputs, True, total_length=time)[0]
        return outputs, [part[0] for part in flat(last)]

    more = {"RNN": [], "LSTM": [(rows, n)], "GRU": [(n,)]}[name]
    shapes = (rows, time, n_in), (n_in, width), (n, width), (width,), (rows, n), *more
    return difference(ours, theirs, *shapes)


def attention():
    rows, queries, keys, width = between(1, 5, 4)
    causal, mask = flip(), random.random((rows, queries, keys)) < 0.6  # some rows see nothing
    seen = torch.tensor(mask & np.tri(queries, keys, dtype=bool) if causal else mask)
    mask, options = (mask, {"attn_mask": seen}) if flip() else (None, {"is_causal": causal})
    return difference(
        lambda *arrays: nn.attention(*arrays, mask=mask, causal=causal),
        lambda *arrays: functional.scaled_dot_product_attention(*arrays, **options),
        *[(rows, queries, width), (rows, keys, width), (rows, keys, between(1, 4))],
    )


def self_attention():
    rows, time, heads, causal = *between(1, 4, 3), flip()
    width = heads * between(1, 3)
    layer = nn.SelfAttention(width, heads, causal=causal)
    peer = torch.nn.MultiheadAttention(width, heads, batch_first=True)
    mask = np.arange(time) < np.array(between(1, time, rows))[:, None]
    options = {"key_padding_mask": torch.tensor(~mask)}
    options["attn_mask"] = torch.tensor(~np.tri(time, dtype=bool)) if causal else None

    def ours(x, *arrays):
        holding(layer, **dict(zip(layer.named_parameters(), arrays, strict=True)))
        return layer(x, mask=mask[:, None, :])

    def theirs(x, *arrays):
        values = torch.cat(arrays[0:6:2], 1).T, torch.cat(arrays[1:6:2]), arrays[6].T, arrays[7]
        weights = dict(zip(peer.state_dict(), values, strict=True))
        return torch.func.functional_call(peer, weights, (x, x, x), options)[0]

    return difference(ours, theirs, (rows, time, width), *[(width, width), (width,)] * 4)


def losses():
    rows, classes = between(2, 6, 2)
    how = {"reduction": str(random.choice(["mean", "sum", "none"]))}
    labels = np.array([0, *between(-1, classes - 1, rows - 1)])
    shares = random.dirichlet(np.ones(classes), rows)

    def each(library, convert, mse, mae, huber):
        return lambda z, y: [
            *(getattr(library, name)(z, y, **how) for name in (mse, mae, huber)),
            library.binary_cross_entropy(z.sigmoid(), convert(shares), **how),
            library.binary_cross_entropy_with_logits(z, convert(shares), **how),
            library.cross_entropy(z, convert(labels), ignore_index=-1, **how),
            library.cross_entropy(z, y.softmax(-1), **how),
        ]

    ours = each(nn, np.array, "mse", "mae", "huber")
    theirs = each(functional, torch.tensor, "mse_loss", "l1_loss", "huber_loss")
    return difference(ours, theirs, (rows, classes), (rows, classes))


def weight_decay():
    name = str(random.choice(["SGD", "RMSprop", "Adam", "AdamW"]))
    options = {"weight_decay": random.random()} | ({"momentum": 0.9} if name == "SGD" else {})
    start = random.normal(size=5)
    ours, theirs = tg.Parameter(start), torch.tensor(start, requires_grad=True)
    for library, w in ((tg.optim, ours), (torch.optim, theirs)):
        optimizer = getattr(library, name)([w], 0.02, **options)
        for _ in range(10):
            optimizer.zero_grad()
            w.sin().sum().backward()
            optimizer.step()
    return np.abs(ours.data - theirs.detach().numpy()).max()


COMPARISONS = {
    "Conv1d": lambda: convolution(1),
    "Conv2d": lambda: convolution(2),
    "MaxPool2d": lambda: pooling(nn.MaxPool2d, functional.max_pool2d),
    "AvgPool2d": lambda: pooling(nn.AvgPool2d, functional.avg_pool2d),
    "upsample": upsampling,
    "BatchNorm": batch_norm,
    "LayerNorm": layer_norm,
    "RNN": lambda: recurrent("RNN"),
    "LSTM": lambda: recurrent("LSTM"),
    "GRU": lambda: recurrent("GRU"),
    "attention": attention,
    "SelfAttention": self_attention,
    "losses": losses,
    "weight_decay": weight_decay,
}


def main(cases=100):
    print(f"| Against PyTorch {torch.__version__} | Largest difference in {cases} cases |")
    print("|---|---|")
    worst = {
        name: np.max([compare() for _ in range(cases)]) for name, compare in COMPARISONS.items()
    }
    for name, largest in worst.items():
        print(f"| {name} | {largest:.0e} |")
    if not all(largest < TOLERANCE for largest in worst.values()):
        sys.exit(f"Some differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
