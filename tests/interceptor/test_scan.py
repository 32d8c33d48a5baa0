import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from redwarp.errors import BadImage, RedwarpError
from redwarp.interceptor.scan.files import is_nvidia_library, scan_file
from support import scanned
from support.nvidia import nvcc
from support.scanned import CLEAR, FILL_FLOAT, FILL_INT

ALONE = Path(__file__).with_name("programs") / "alone.cu"
LINKS = {
    "executable": [],
    "fixed addresses": ["-Xcompiler=-no-pie"],
    "shared library": ["-shared"],
    "stripped": ["-Xlinker=-s"],
}


@pytest.fixture
def scan_bytes(tmp_path):
    def scan(data):
        (tmp_path / "file").write_bytes(data)
        return scan_file(tmp_path / "file")

    return scan


def kernels_by_module(scan):
    return [set(found.load().kernels) for found in scan.modules]


@pytest.mark.parametrize("has_sections", [True, False], ids=["sections", "no sections"])
@pytest.mark.parametrize("rdc", [False, True], ids=["whole", "rdc"])
@pytest.mark.parametrize("link", LINKS)
def test_modules_are_found_however_the_file_was_linked(scan_bytes, link, rdc, has_sections):
    data = scanned.program(*LINKS[link], rdc=rdc).read_bytes()
    scan = scan_bytes(data if has_sections else scanned.without_section_headers(data))
    assert scan.kind == ("shared library" if link == "shared library" else "executable")
    assert (scan.registrations_followed >= 2) == (not has_sections)
    if rdc:
        assert kernels_by_module(scan) == [{FILL_INT, FILL_FLOAT, CLEAR}]
        assert [entry.kind for result in scan.modules[0].linked for entry in result.entries] == ["cubin"]
    else:
        assert kernels_by_module(scan) == [{FILL_INT, FILL_FLOAT}, {CLEAR}]


@pytest.mark.slow
@pytest.mark.parametrize("link", ["executable", "shared library"])
def test_each_member_is_traced_to_its_own_device_link(scan_bytes, link):
    """As when two static libraries were each linked for the device, with and without optimisation."""
    flags = ["-arch=sm_86", "-rdc=true"]
    caller, callee = scanned.objects(*flags)
    alone = nvcc(ALONE, "-c", "-Xcompiler=-fPIC,-O2", *flags, suffix=".o")
    first = nvcc(caller, callee, "-dlink", "-Xcompiler=-fPIC", *flags, suffix=".o")
    second = nvcc(alone, "-dlink", "-Xcompiler=-fPIC,-O2", *flags, suffix=".o")
    data = nvcc(caller, alone, callee, first, second, "--no-device-link", *LINKS[link]).read_bytes()
    for scan in map(scan_bytes, (data, scanned.without_section_headers(data))):
        assert sorted(kernels_by_module(scan), key=len) == [{"alone"}, {FILL_INT, FILL_FLOAT, CLEAR}]


def test_a_damaged_fatbinary_whose_wrapper_lies_among_code_is_not_passed_over(scan_bytes):
    """Only its registration tells that wrapper from instructions."""
    data = bytearray(scanned.without_section_headers(scanned.program().read_bytes()))
    start = data.index(scan_bytes(data).modules[1].images[0])
    data[start : start + 2] = b"\xff\x7f"
    for number in range(int.from_bytes(data[0x38:0x3A], "little")):
        data[0x40 + 56 * number + 4] |= 1  # every segment becomes executable
    with pytest.raises(BadImage, match="fatbinary"):
        scan_bytes(data)


def test_a_device_link_whose_members_are_gone_is_not_taken_for_a_stub(scan_bytes):
    data = scanned.without_section_headers(scanned.program(rdc=True).read_bytes())
    [link] = scan_bytes(data).modules
    for gone in (*link.images[1:], b"\xb1\x43\x62\x46\x01\0\0\0"):  # and their wrappers
        data = data.replace(gone, bytes(len(gone)))
    assert [found.images for found in scan_bytes(data).modules] == [[link.linked[0].data]]


def test_an_object_file():
    scan = scan_file(scanned.objects("-arch=sm_86")[1])
    assert (scan.kind, kernels_by_module(scan)) == ("object file", [{CLEAR}])


@pytest.mark.parametrize(("flag", "kind"), [("-ptx", "PTX"), ("-fatbin", "fatbinary"), ("-cubin", "cubin")])
def test_a_bare_image_is_known_by_its_content(flag, kind):
    scan = scan_file(nvcc(scanned.CALLEE, flag, "-arch=sm_86", "-lineinfo", suffix=".dat"))
    assert (scan.kind, kernels_by_module(scan)) == (kind, [{CLEAR}])


def test_a_fatbinary_that_a_program_keeps_as_data(tmp_path):
    fatbin = nvcc(scanned.CALLEE, "-fatbin", "-arch=sm_86", "-lineinfo", suffix=".dat").read_bytes()
    source = f"unsigned char image[] = {{{','.join(map(str, fatbin))}}}; int main() {{}}"
    subprocess.run(["g++", "-xc++", "-", "-o", tmp_path / "own"], input=source.encode(), check=True)
    assert kernels_by_module(scan_file(tmp_path / "own")) == [{CLEAR}]


def test_a_program_without_gpu_code():
    scan = scan_file(Path(shutil.which("make")))
    assert scan.modules == []
    assert "libc.so.6" in scan.libraries


@pytest.mark.parametrize("has_sections", [True, False], ids=["sections", "no sections"])
@pytest.mark.parametrize("field", [0, 14, 20], ids=["magic", "size", "entry header's size"])
def test_a_damaged_fatbinary_is_not_passed_over(scan_bytes, has_sections, field):
    data = bytearray(scanned.program().read_bytes())
    start = data.index(scan_bytes(data).modules[1].images[0])
    data[start + field : start + field + 2] = b"\xff\x7f"
    with pytest.raises(BadImage, match="fatbinary"):
        scan_bytes(data if has_sections else scanned.without_section_headers(data))


@pytest.mark.parametrize("length", [4, 20, 64, 200, 5000, 500_000])
def test_a_truncated_program(scan_bytes, length):
    with pytest.raises(BadImage, match="truncated"):
        scan_bytes(scanned.program().read_bytes()[:length])


def test_random_damage_to_the_headers_is_survived(scan_bytes):
    sound = scanned.program("-shared").read_bytes()
    regions = [range(64), range(64, 800), range(len(sound) - 2500, len(sound))]
    generator = random.Random(2)
    outcomes = set()
    for _ in range(100):
        data = bytearray(sound)
        for position in generator.sample(generator.choice(regions), 4):
            data[position] = generator.choice([0, 0xFF, generator.randrange(256)])
        try:
            outcomes.add(len(scan_bytes(data).modules))
        except BadImage:
            outcomes.add("refused")
    assert {2, "refused"} <= outcomes


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RedwarpError, match="not a regular file"):
        scan_file(tmp_path / "pipe")


def test_nvidias_libraries_are_known_by_name():
    theirs = ["libcublasLt.so.13", "libcudnn_ops.so.9", "libcudart-9335f6a2.so.12", "libcufft_static.a"]
    others = ["libggml-cuda.so", "libtorch_cuda.so", "libcurl.so.4", "libcudaSift.so", "libcups.so.2"]
    assert list(filter(is_nvidia_library, theirs + others)) == theirs


def test_nvidias_libraries_are_left_alone_under_any_name(tmp_path):
    """The library here is an empty one of ours, under their name."""
    library = tmp_path / "libcublas.so.13"
    command = ["g++", "-shared", "-xc++", os.devnull, f"-Wl,-soname,{library.name}", "-o", library]
    subprocess.run(command, check=True)
    (tmp_path / "link.so").symlink_to(library)
    shutil.copy(library, tmp_path / "copy.so")
    for path in tmp_path.iterdir():
        with pytest.raises(RedwarpError, match="NVIDIA's own libraries"):
            scan_file(path)
