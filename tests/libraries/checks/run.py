"""Runs checks on whichever CUDA libraries the loader finds, NVIDIA's or redwarp's. It needs only NumPy.

python run.py [MODULE[.CHECK][:ARGUMENT]...]
"""

import importlib
import sys
import traceback

import gpu

MODULES = ["level1", "level2", "level3", "handles", "lt", "fft"]
MODULES += ["dnn_convolutions", "dnn_layers", "dnn_graphs", "dnn_sequences", "random_numbers"]
MODULES += [
    "factors",
    "spectra",
    "solver_handles",
    "batched",
    "sparse_products",
    "sparse_formats",
    "sparse_solves",
]


def selected(request):
    path, _, argument = request.partition(":")
    module, _, name = path.partition(".")
    for check, arguments in importlib.import_module(module).CHECKS.items():
        if name in ("", check.__name__):
            yield from ((check, each) for each in arguments if argument in ("", each))


def passes(check, argument):
    try:
        check(argument)
    except AssertionError:
        print(f"FAILED {check.__module__}.{check.__name__}:{argument} after {gpu.Library.last_call}")
        traceback.print_exc(file=sys.stdout, limit=-6)
        return False
    return True


def main():
    gpu.start()
    results = [passes(*case) for request in sys.argv[1:] or MODULES for case in selected(request)]
    print(f"{sum(results)} of {len(results)} checks passed")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
