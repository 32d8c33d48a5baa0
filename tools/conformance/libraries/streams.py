"""cuRAND and NCCL."""

import numpy as np

from redwarp.tools.conformance.libraries import sequences
from redwarp.tools.conformance.libraries.operands import Buffer, blank, drawn, expect, opened

SEED, COUNT = 0x0123456789ABCDEF, 300
NCCL_FLOAT, NCCL_SUM = 7, 0


def random_bits(name: str) -> None:
    random, out = opened("curand"), Buffer(np.zeros(COUNT, np.uint32))
    code, words, subsequences, _ = sequences.ENGINES[name]
    generator = random.get("CreateGenerator", code)
    random.SetPseudoRandomGeneratorSeed(generator, SEED)
    random.Generate(generator, out, COUNT)
    expect(out.read(), sequences.in_order(words, SEED, subsequences, 0, COUNT)[:, 0].astype(float))


def sum_of_one_rank() -> None:
    nccl, x, y = opened("nccl"), drawn(COUNT), blank(np.float32, COUNT)
    communicator, given = nccl.get("CommInitAll", 1, None), Buffer(x.astype(np.float32))
    try:
        nccl.AllReduce(given, y, COUNT, NCCL_FLOAT, NCCL_SUM, communicator, None)
        expect(y.read(), x)
    finally:
        nccl.CommDestroy(communicator)
