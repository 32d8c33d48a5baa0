"""PyTorch's own samples of its operations give the CPU's results in f32, and the docs list the rest."""

import hashlib
import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from support import pythons
from support.installed import FOLDER, from_pypi, site_packages
from support.nvidia import ROOT
from support.redwarp import GPU, redwarp, run_program

pytestmark = pytest.mark.workload

JOB = Path(__file__).with_name("opinfo")
VERDICTS = ["Equal", "Other reference", "Random", "Uninitialised", "Wrong"]


def records_in(results):
    lines = results.read_text().splitlines() if results.exists() else []
    return {record["name"]: record for record in map(json.loads, lines)}


@pytest.fixture(scope="module")
def records():
    """The cache and the results outlive an interrupted run, so that it resumes if nothing has changed."""
    sources = [redwarp("--version").stdout, GPU, *(path.read_text() for path in sorted(JOB.glob("*.py")))]
    results = FOLDER / f"opinfo-{hashlib.sha256(''.join(sources).encode()).hexdigest()[:16]}.jsonl"
    settings = {
        "PYTHONPATH": site_packages(from_pypi("expecttest", "expecttest==0.3.0", "setuptools")),
        "XDG_CACHE_HOME": FOLDER / "opinfo-cache",
        "REDWARP_CACHE_DIR": FOLDER / "opinfo-cache" / "redwarp",
    }
    while True:
        before = len(records_in(results))
        run = run_program(pythons.with_torch(), JOB / "compare.py", results, env=settings, timeout=None)
        if run.returncode == 0:
            break
        assert len(records_in(results)) > before, run.stderr
    found = records_in(results)
    results.unlink()
    return found


def names_by_verdict(records):
    names = defaultdict(set)
    for name, record in records.items():
        names[record["verdict"]].add(name)
    return names


def test_at_least_99_in_100_operations_agree(records):
    names = names_by_verdict(records)
    print({verdict: len(names[verdict]) for verdict in VERDICTS})
    # Those whose values cannot be compared count against the share if they fail, and never for it.
    agreeing = len(names["Equal"] | names["Other reference"])
    share = agreeing / (agreeing + len(names["Wrong"]))
    assert share >= 0.99, "\n".join(f"{name}: {records[name]['why']}" for name in sorted(names["Wrong"]))


def test_the_docs_list_the_rest(records):
    page, names = (ROOT / "docs" / "compatibility.md").read_text(), names_by_verdict(records)
    for verdict in VERDICTS:
        count, listed = re.search(rf"^\| {verdict} \| (\d+) \|.*\|(.*)\|$", page, re.MULTILINE).groups()
        assert int(count) == len(names[verdict]), verdict
        if verdict != "Equal":
            assert set(re.findall("`(.+?)`", listed)) == names[verdict]
    launching = sum(record["launches"] > 0 for record in records.values())
    assert f"Of these {len(records)} operations, {launching} launch kernels" in page
