"""Programs get redwarp's driver wherever they look for NVIDIA's, and are otherwise left alone."""

import os
import subprocess
import sys

import pytest
from elftools.elf.elffile import ELFFile

from redwarp.interceptor.run.environment import AUDIT_LIBRARY
from support.installed import from_debian
from support.redwarp import REDWARP, redwarp

OURS, THEIRS = "13000\n", "1234\n"
WITHOUT_AUDIT = {"REDWARP_AUDIT": "0"}


def output_of(*command, env=None):
    result = redwarp("run", "--gpu", "soft", "--", *command, env=env)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.fixture(scope="module")
def installed(gcc, tmp_path_factory):
    """A folder laid out as NVIDIA's installer does."""
    folder = tmp_path_factory.mktemp("nvidia")
    driver = gcc("other_driver.c", folder / "libcuda.so.580.1", "-Wl,-soname,libcuda.so.1")
    for name in ("libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1", "libnvidia-ml.so", "libcuda.sort.so"):
        (folder / name).symlink_to(driver)
    return folder


@pytest.fixture(scope="module")
def opener(gcc, installed):
    return gcc("print_version.c", installed / "opener", "-ldl")


@pytest.fixture(scope="module")
def with_rpath(installed):
    return ["-DLINKED", f"-L{installed}", "-lcuda", f"-Wl,--disable-new-dtags,-rpath,{installed}"]


@pytest.fixture(scope="module")
def linked(gcc, installed, with_rpath):
    return gcc("print_version.c", installed / "linked", *with_rpath)


def test_an_rpath_loses(linked):
    assert output_of(linked, env=WITHOUT_AUDIT) == THEIRS
    assert output_of(linked) == OURS


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("libcuda.so.1", "cuDriverGetVersion"),
        ("libcuda.so", "cuDriverGetVersion"),
        ("libcuda.so.580.1", "cuDriverGetVersion"),
        ("libnvidia-ml.so.1", "nvmlSystemGetCudaDriverVersion"),
        ("libnvidia-ml.so", "nvmlSystemGetCudaDriverVersion"),
    ],
)
def test_an_absolute_path_loses(opener, installed, name, function):
    assert subprocess.check_output([opener, installed / name, function], text=True) == THEIRS
    assert output_of(opener, installed / name, function) == OURS


def test_an_absolute_path_need_not_exist(opener):
    assert output_of(opener, "/absent/libcuda.so.1", "cuDriverGetVersion") == OURS


def test_a_similar_name_is_left_alone(opener, installed):
    assert output_of(opener, installed / "libcuda.sort.so", "cuDriverGetVersion") == THEIRS


def test_a_start_script_may_replace_the_search_path(opener, installed):
    script = f'LD_LIBRARY_PATH="{installed}" sh -c "{opener} libcuda.so.1 cuDriverGetVersion"'
    assert output_of("sh", "-c", script, env=WITHOUT_AUDIT) == THEIRS
    assert output_of("sh", "-c", script) == OURS


def test_every_spelling_gives_the_same_driver(installed):
    script = f"""if True:
        import ctypes
        ctypes.CDLL("{installed}/libcuda.so").cuInit(0)
        count = ctypes.c_int()
        print(ctypes.CDLL("libcuda.so.1").cuDeviceGetCount(ctypes.byref(count)), count.value)
    """
    assert redwarp("run", "--gpu", "soft", "--", sys.executable, "-c", script).stdout == "0 1\n"


def test_other_audit_libraries_stay_and_ours_is_named_once(gcc, linked, tmp_path):
    other = gcc(AUDIT_LIBRARY.parents[3] / "audit" / "version.c", tmp_path / "other.so")
    nested = [REDWARP, "run", "printenv", "LD_AUDIT"]
    assert output_of(*nested, env={"LD_AUDIT": other}) == f"{AUDIT_LIBRARY}:{other}\n"
    assert output_of("sh", "-c", f'LD_AUDIT="{other}:$LD_AUDIT" {linked}') == OURS


@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak"])
def test_a_sanitized_program_runs(gcc, with_rpath, tmp_path, sanitizer):
    program = gcc("print_version.c", tmp_path / "program", f"-fsanitize={sanitizer}", *with_rpath)
    if subprocess.run(program, capture_output=True).returncode:
        pytest.skip("this sanitizer does not work on this machine")
    assert output_of(program) == OURS


def test_libraries_with_much_static_thread_storage_start_once(gcc, with_rpath, tmp_path):
    libraries = [gcc("static_tls.c", tmp_path / f"lib{size}.so", f"-DBYTES={size}") for size in (3000, 90000)]
    program = gcc("print_version.c", tmp_path / "program", *libraries, *with_rpath)
    tunables = "glibc.malloc.arena_max=2"
    output = output_of(program, env={"GLIBC_TUNABLES": tunables, "THEN": "printenv GLIBC_TUNABLES"})
    assert output == f"started 1\nstarted 1\n{OURS}{tunables}\n"


def test_room_that_the_user_asks_for_is_kept(gcc, tmp_path):
    early, late = (
        gcc("static_tls.c", tmp_path / f"lib{size}.so", f"-DBYTES={size}") for size in (3000, 90000)
    )
    settings = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=100000"}
    script = f"import ctypes; ctypes.CDLL('{late}')"
    assert (
        output_of("env", f"LD_PRELOAD={early}", sys.executable, "-c", script, env=settings)
        == 2 * "started 1\n"
    )


def test_opening_such_a_library_later_does_not_restart_the_program(gcc, tmp_path):
    library = gcc("static_tls.c", tmp_path / "liblate.so", "-DBYTES=600")
    script = f"import ctypes; print('once', flush=True); ctypes.CDLL('{library}')"
    assert output_of(sys.executable, "-c", script) == "once\nstarted 1\n"


@pytest.mark.parametrize(
    ("platform", "bits"), [("x86_64", 64), ("haswell", 64), ("xeon_phi", 64), ("i686", 32)]
)
def test_each_platform_has_a_library_that_needs_no_other(platform, bits):
    with open(str(AUDIT_LIBRARY).replace("$PLATFORM", platform), "rb") as file:
        library = ELFFile(file)
        assert library.elfclass == bits
        assert not list(library.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"))


@pytest.mark.workload
def test_a_32_bit_child_starts_without_complaint(tmp_path):
    [loader] = from_debian("libc-i386", "libc6-i386").rglob("lib32/ld-linux.so.2")
    (tmp_path / "hello.c").write_text('int puts(const char *); int main(void) { puts("hello"); }')
    build = [sys.executable, "-m", "ziglang", "cc", "-target", "x86-linux-gnu", "hello.c", "-o", "hello"]
    subprocess.run(build, cwd=tmp_path, check=True)
    assert output_of(loader, "--library-path", loader.parent, tmp_path / "hello") == "hello\n"


def test_the_daemon_is_started_from_an_audited_process(empty_cache):
    started = redwarp("daemon", "start", env={"LD_AUDIT": os.fspath(AUDIT_LIBRARY)})
    assert started.returncode == 0, started.stderr
    assert redwarp("daemon", "status").returncode == 0
