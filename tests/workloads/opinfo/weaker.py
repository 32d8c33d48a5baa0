"""What can still be checked where the CPU's values are no reference, by the row of docs/compatibility.md."""

import itertools
from unittest import mock

import numpy as np
import torch
from calls import assert_close
from scipy.stats import ks_2samp
from torch.utils._pytree import tree_map_only

DRAWS = 128
# The seeds are fixed, so a chance failure would not come and go.
SIGNIFICANCE = 1e-5


def forms(parts):
    return [(part.shape, part.dtype) for part in parts if part is not None]


def same_layout(call):
    found, expected = call.on_gpu(), call.on_cpu()
    assert (forms([found]), found.stride()) == (forms([expected]), expected.stride())


def statistics(parts):
    """Each is one number of a draw, so that its values are independent."""
    values = [part.double().flatten() for part in parts if part is not None and part.numel()]
    numbers = [float(number) for v in values for number in (v[0], v[-1], v.mean(), v.abs().mean())]
    # The few values of a discrete distribution must be the same ones on both devices.
    return [float(f"{number:.3g}") for number in numbers]


def same_distribution(call):
    seeds, seed = itertools.count(), torch.manual_seed
    # PyTorch's wrappers would give every draw the same seed.
    with mock.patch("torch.manual_seed", lambda _: seed(next(seeds))):
        draws = [
            [statistics(call.canonical(run())) for _ in range(DRAWS)] for run in (call.on_gpu, call.on_cpu)
        ]
    assert forms(call.canonical(call.on_gpu())) == forms(call.canonical(call.on_cpu()))
    test = ks_2samp(*np.nan_to_num(draws))
    assert test.pvalue.min() > SIGNIFICANCE, test.pvalue


def as_numpy(call):
    expected = call.op.ref(*tree_map_only(torch.Tensor, torch.Tensor.numpy, call.args), **call.kwargs)
    expected = tree_map_only((np.ndarray, np.generic), torch.tensor, expected)
    assert_close(call.on_gpu(), expected)


def as_plain_attention(call):
    query, key, value = (tensor.transpose(1, 2) for tensor in call.args)
    assert not call.kwargs["dropout_p"]
    diagonal = {1: 0, 2: key.shape[2] - query.shape[2]}[call.kwargs["custom_mask_type"]]
    mask = torch.ones(query.shape[2], key.shape[2], dtype=torch.bool).tril(diagonal)
    attend = torch.nn.functional.scaled_dot_product_attention
    assert_close(
        call.on_gpu()[0], attend(query, key, value, mask, scale=call.kwargs["scale"]).transpose(1, 2)
    )


def same_output(call):
    """Outside training, the CPU returns no saved statistics."""
    assert not call.args[5]
    assert_close(call.on_gpu()[0], call.on_cpu()[0])


WITHOUT_A_TWIN = {
    "torch.ops.aten._efficient_attention_forward": as_plain_attention,
    "native_batch_norm": same_output,
    "_native_batch_norm_legit": same_output,
}


def weaker_check(op):
    """The verdict and the check for an operation whose values may differ, or None if they may not."""
    if op.name in WITHOUT_A_TWIN:
        return "Other reference", WITHOUT_A_TWIN[op.name]
    if op.name.startswith("jiterator_"):
        return "Other reference", as_numpy
    if op.has_nondeterministic_output:
        return "Uninitialised", same_layout
    if "wrapper_set_seed" in getattr(getattr(op.op, "__code__", None), "co_names", ()):
        return "Random", same_distribution
    return None
