"""The driver API's behaviour, case by case, also with the driver built under each sanitizer."""

import pytest

from support.driver_cases import CASES, COMMON, DRIVER, CaseRunner, built, cases_for_rocm, installation
from support.nvidia import ROOT
from support.redwarp import GPU, rocm_release

NOT_FOR_NVIDIA = {
    # CUDA leaves these undefined, and NVIDIA's driver crashes.
    "null_stale_and_foreign_handles_are_errors",
    "an_image_that_is_cut_short_is_refused_without_a_crash",
    "a_context_can_be_destroyed_under_threads_that_use_it",
    "a_wait_for_a_process_that_dies_is_an_error",
    "an_alloca_past_the_stack_stops_its_kernel",
    # It runs one host function at a time, keeps memory for itself, and finds a clash of names sooner.
    "the_legacy_stream_waits_for_blocking_streams_only",
    "arrays_and_objects_give_their_memory_back",
    "a_host_function_that_blocks_holds_up_only_its_own_stream",
    "a_failed_link_is_explained_in_its_log",
    # These are unkind to a card that others use, or need two.
    "running_out_of_memory_can_be_recovered_from",
    "the_process_can_exit_while_threads_and_kernels_run",
    "the_process_can_exit_while_a_graph_loops",
    *(name for name in CASES if name.startswith("two_devices")),
}


def cases():
    if GPU == "amd":
        return cases_for_rocm(rocm_release())
    return [name for name in CASES if GPU != "nvidia" or name not in NOT_FOR_NVIDIA]


@pytest.mark.parametrize("name", cases())
def test_case(name, tmp_path):
    CaseRunner(tmp_path).run(name).assert_passed()


@pytest.mark.skipif(GPU == "nvidia", reason="the reports are redwarp's")
def test_a_chain_of_launches_that_nobody_reports(tmp_path):
    """On ROCm 7 its replays then skip the nodes."""
    runner = CaseRunner(tmp_path)
    del runner.environment["REDWARP_EVENTS"]
    runner.run("a_chain_of_launches_follows_each_change_between_its_replays").assert_passed()
    stopped = runner.run("a_kernel_that_stops_in_a_chain_of_launches_fails_the_stream")
    stopped.assert_passed()
    assert "kernel give_up stopped" in stopped.stderr


def sanitized_runner(sanitizer, folder):
    flag = f"-fsanitize={sanitizer}"
    inputs = [
        *sorted(DRIVER.rglob("*.*")),
        *sorted(COMMON.iterdir()),
        *sorted((ROOT / "recompile" / "device").glob("*.h")),
    ]
    options = ["-std=gnu17", "-D_GNU_SOURCE", "-g1", "-shared", "-fPIC", "-fvisibility=hidden"]
    sources = sorted(DRIVER.rglob("*.c"))
    driver = built("libcuda.so.1", inputs, "gcc", flag, "-fno-sanitize-recover=all", *options, *sources)
    return CaseRunner(folder, flag, libraries=installation(folder, driver))


@pytest.mark.slow
@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_sanitizers_find_nothing(sanitizer, tmp_path):
    runner = sanitized_runner(sanitizer, tmp_path)
    # The leak checker misjudges where a library that was opened later keeps its thread storage, and crashes.
    runner.environment["ASAN_OPTIONS"] = "intercept_tls_get_addr=0"
    # They cannot see the interpreter's atomics, nor the pointers in the pages that it maps for its waves.
    suppressions = tmp_path / "suppressions"
    suppressions.write_text("race:libredwarp-softgpu.so\n" if sanitizer == "thread" else "leak:work_on\n")
    runner.environment |= dict.fromkeys(["TSAN_OPTIONS", "LSAN_OPTIONS"], f"suppressions={suppressions}")
    for name in CASES:
        # Older sanitizers cannot cope with the wide address randomisation of newer kernels.
        runner.run(name, under=["setarch", "--addr-no-randomize"]).assert_passed()
