"""compare.py RESULTS [NAME ...]: compares the first samples of PyTorch's operations in f32 with the CPU.

It appends JSON lines to RESULTS, of which an operation's last one counts, and passes over the operations that
are there already. So when it is started again after a crash, a hang or a sticky error, it takes the next.
"""

import faulthandler
import json
import os
import sys
import traceback
import warnings
from pathlib import Path

import torch
from calls import Call, assert_close
from torch.testing._internal.common_device_type import onlyCPU
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves
from weaker import weaker_check

SAMPLES = 3
HANG_SECONDS = 900


def runs_on_cuda(op):
    marks = op.get_decorators("TestCommon", "test_compare_cpu", "cuda", torch.float32, {"op": op})
    return torch.float32 in op.supported_dtypes("cuda") and onlyCPU not in marks


def launches():
    events = map(json.loads, Path(os.environ["REDWARP_EVENTS"]).read_text().splitlines())
    return sum(event["count"] for event in events if event["event"] == "launches")


def is_trivial(*values):
    sizes = [part.numel() for part in tree_leaves(values) if isinstance(part, torch.Tensor)]
    return 0 in sizes or max(sizes, default=0) < 2


def compare(op):
    verdicts, launched, counted = set(), 0, 0
    for sample in op.sample_inputs("cuda:0", torch.float32):
        call, before = Call(op, sample), launches()
        found = call.on_gpu()
        launched += launches() - before
        verdict, check = weaker_check(op) or (None, None)
        try:
            # Uninitialised memory can be equal by chance.
            assert not op.has_nondeterministic_output
            assert_close(call.canonical(found), call.canonical(call.on_cpu()))
        except (AssertionError, RuntimeError):
            if not check:
                raise
            check(call)
            verdicts.add(verdict)
        else:
            verdicts.add("Equal")
        # Many operations start with empty tensors and scalars, which would show little.
        counted += not is_trivial(call.args, tree_leaves(found)[:1])
        if counted == SAMPLES:
            break
    assert verdicts, "it has no samples"
    return {"verdict": min(verdicts, key="Equal".__eq__), "launches": launched}


def main(results, *names):
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    with open(results, "a+", buffering=1) as file:
        file.seek(0)
        done = {json.loads(line)["name"] for line in file}
        for op in filter(runs_on_cuda, op_db):
            if op.full_name in done or (names and op.full_name not in names):
                continue
            record = {"name": op.full_name, "verdict": "Wrong", "launches": 0}
            print(json.dumps(record | {"why": "a crash or a hang"}), file=file)
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                record |= compare(op)
            except Exception:
                record["why"] = traceback.format_exc()
            print(json.dumps(record), file=file)
            # After a sticky error this ends the process.
            torch.cuda.synchronize()


if __name__ == "__main__":
    main(*sys.argv[1:])
