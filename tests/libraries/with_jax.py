"""JAX trains a small convolutional network and solves a linear system, on the GPU and on the CPU."""

import jax
import numpy as np
from jax import numpy as jnp

assert jax.default_backend() == "gpu"
random = np.random.default_rng(1)


def drawn(*shape):
    return random.uniform(-0.5, 0.5, shape).astype(np.float32)


def loss(weights, images, targets):
    first, bias, second = weights
    hidden = jax.nn.relu(jax.lax.conv(images, first, (1, 1), "SAME") + bias)
    return jnp.mean((jax.lax.conv(hidden, second, (2, 2), "VALID").mean((1, 2, 3)) - targets) ** 2)


@jax.jit
def step(weights, images, targets):
    value, gradients = jax.value_and_grad(loss)(weights, images, targets)
    return value, [weight - 0.1 * gradient for weight, gradient in zip(weights, gradients, strict=True)]


def results(device, inputs):
    weights, images, targets, matrix = jax.device_put(inputs, device)
    for _ in range(3):
        value, weights = step(weights, images, targets)
        yield value
    yield from weights
    yield jax.jit(jnp.linalg.solve)(matrix, targets)


inputs = (
    [drawn(4, 3, 3, 3), drawn(1, 4, 1, 1), drawn(2, 4, 3, 3)],
    drawn(5, 3, 8, 8),
    drawn(5),
    drawn(5, 5) + np.eye(5, dtype=np.float32),
)
for found, expected in zip(*(results(jax.devices(kind)[0], inputs) for kind in ("gpu", "cpu")), strict=True):
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)
