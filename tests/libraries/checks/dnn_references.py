"""What cuDNN's documentation defines, in NumPy. Those that have gradients also take complex numbers."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Window:
    sizes: list
    strides: list
    before: list
    after: list
    dilations: list

    def outputs(self, shape):
        axes = zip(shape[2:], self.sizes, self.strides, self.before, self.after, self.dilations, strict=True)
        return [(n + b + a - (size - 1) * d - 1) // stride + 1 for n, size, stride, b, a, d in axes]

    def padded(self, x, fill=0):
        return np.pad(x, [(0, 0), (0, 0), *zip(self.before, self.after, strict=True)], constant_values=fill)

    def taps(self, shape):
        """Each place in the window, with the part of the padded input that it meets."""
        for tap in np.ndindex(*self.sizes):
            axes = zip(tap, self.dilations, self.strides, self.outputs(shape), strict=True)
            yield (..., *tap), (..., *(slice(t * d, t * d + (n - 1) * s + 1, s) for t, d, s, n in axes))


def convolved(window, x, w, dy, flips):
    """y, dx and dw."""
    groups, spatial = x.shape[1] // w.shape[1], tuple(range(2, w.ndim))
    w = np.flip(w, spatial) if flips else w
    padded = window.padded(x)
    y, dx, dw = np.zeros(dy.shape), np.zeros(padded.shape), np.zeros(w.shape)
    grouped_dy = dy.reshape(len(dy), groups, dy.shape[1] // groups, -1)
    for tap, part in window.taps(x.shape):
        inputs = padded[part].reshape(len(x), groups, w.shape[1], -1)
        weights = w[tap].reshape(groups, -1, w.shape[1])
        y += np.einsum("ngcp,gkc->ngkp", inputs, weights).reshape(y.shape)
        dx[part] += np.einsum("ngkp,gkc->ngcp", grouped_dy, weights).reshape(dx[part].shape)
        dw[tap] = np.einsum("ngcp,ngkp->gkc", inputs, grouped_dy).reshape(w.shape[:2])
    inside = (..., *(slice(b, b + n) for b, n in zip(window.before, x.shape[2:], strict=True)))
    return y, dx[inside], np.flip(dw, spatial) if flips else dw


def pooled(window, mode, x):
    def gathered(values, fill):
        return np.stack([window.padded(values, fill)[part] for _, part in window.taps(x.shape)])

    if mode.startswith("max"):
        values = gathered(x, 0 if mode == "max with zeros" else -1e9)
        return np.take_along_axis(values, values.real.argmax(0)[None], 0)[0]
    return gathered(x, 0).sum(0) / gathered(np.ones(x.shape), mode == "mean with padding").sum(0)


def statistics(x, axes, epsilon, centred=True):
    """The mean, the variance and the inverse of the deviation."""
    mean = x.mean(axes, keepdims=True) * centred
    variance = ((x - mean) ** 2).mean(axes, keepdims=True)
    return mean, variance, (variance + epsilon) ** -0.5


def normalised(x, scale, bias, axes, epsilon, centred=True):
    mean, _, inverse = statistics(x, axes, epsilon, centred)
    return (x - mean) * inverse * scale + bias


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def rectified(x, slope=0, lower=0, upper=np.inf):
    return np.where(x.real > upper, upper, np.where(x.real < lower, lower + slope * (x - lower), x))


def elu(x, alpha):
    return np.where(x.real > 0, x, alpha * (np.exp(x) - 1))


def softmax(x, axes):
    return np.exp(x) / np.exp(x).sum(axes, keepdims=True)


REDUCERS = [
    np.sum,
    np.prod,
    np.min,
    np.max,
    lambda x, *axes, **options: np.abs(x).max(*axes, **options),
    np.mean,
    lambda x, *axes, **options: np.abs(x).sum(*axes, **options),
    lambda x, *axes, **options: np.sqrt((x * x).sum(*axes, **options)),
    lambda x, *axes, **options: np.where(x == 0, 1, x).prod(*axes, **options),
]
