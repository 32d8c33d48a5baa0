"""One call of one of PyTorch's operations, on the GPU and with a copy of its arguments on the CPU."""

from functools import partial

import torch
from torch.utils._pytree import tree_leaves, tree_map

# The tolerances of PyTorch's own test_compare_cpu.
assert_close = partial(torch.testing.assert_close, rtol=1e-3, atol=1e-3, equal_nan=True)


def to_cpu(value):
    if not isinstance(value, torch.Tensor):
        # PyTorch's test leaves the device argument, and so compares a factory's GPU result with itself.
        return "cpu" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value
    if value.layout != torch.strided or value.is_conj() or value.is_neg():
        return value.cpu()
    # The whole storage, since as_strided may look beyond the view.
    storage = value.untyped_storage().cpu()
    return torch.empty(0, dtype=value.dtype).set_(
        storage, value.storage_offset(), value.shape, value.stride()
    )


class Call:
    def __init__(self, op, sample):
        self.op = op
        self.args, self.kwargs = tree_map(to_cpu, ((sample.input, *sample.args), sample.kwargs))
        self.sample = sample

    def on_gpu(self):
        """What the operation returns, copied to the host."""
        result = self.op(self.sample.input, *self.sample.args, **self.sample.kwargs)
        torch.cuda.synchronize()
        return tree_map(to_cpu, result)

    def on_cpu(self):
        return self.op(*self.args, **self.kwargs)

    def canonical(self, result):
        """The result's parts, less what PyTorch leaves open, such as the signs of singular vectors."""
        return tree_leaves(self.sample.output_process_fn_grad(result))
