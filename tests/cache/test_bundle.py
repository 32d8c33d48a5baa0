import contextlib
import hashlib
import io
import json
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redwarp.cache import bundle, entry
from redwarp.cache.bundle import BadBundle
from redwarp.cache.entry import Entry, keyed, make_key
from redwarp.errors import RedwarpError
from redwarp.tools.commands.cache.request import ask_cache

ENTRIES = [
    (make_key(inputs), Entry(keyed(inputs), b"code of " + inputs["kernel"].encode()))
    for inputs in ({"kind": "kernel", "kernel": name} for name in "ab")
]


def packed(entries):
    file = io.BytesIO()
    bundle.write(file, entries)
    return file.getvalue()


def imported(path, content):
    path.write_bytes(content)
    with open(path, "rb") as file:
        return ask_cache("import", file.fileno())


def test_a_version_1_bundle_stays_readable():
    """Built from docs/internals/files.md, so that the stored format cannot drift."""
    description = {"kernel": "a", "keyed": ["kernel"]}
    key = hashlib.sha256(b'{"kernel": "a"}').digest()
    encoded = entry.encode(key.hex(), Entry(description, b"code"))
    front = b"RWCB" + struct.pack("<I", 1) + key + struct.pack("<Q", len(encoded)) + encoded
    content = front + hashlib.sha256(front).digest() + bytes(8)
    assert list(bundle.read(io.BytesIO(content))) == [(key.hex(), (description, b"code"))]


def test_every_flipped_byte_and_every_wrong_length_is_found():
    sound = packed(ENTRIES)
    flipped = [sound[:at] + bytes([sound[at] ^ 64]) + sound[at + 1 :] for at in range(len(sound))]
    for damaged in (*flipped, *(sound[:length] for length in range(len(sound))), sound + b"\0"):
        with pytest.raises(BadBundle):
            list(bundle.read(io.BytesIO(damaged)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (packed(ENTRIES)[:-1], "cut short"),
        (packed([ENTRIES[0], (ENTRIES[0][0], ENTRIES[1][1])]), "describes another key"),
        (packed([ENTRIES[0], (b"../../outside".ljust(32).hex(), Entry({}, b""))]), "what its key covers"),
        (b"RWCB\x02\0\0\0", "format 2"),
        (b"RWCB\x01\0\0\0" + bytes(32) + b"\xff" * 8, "over the limit"),
        (b"PK\x03\x04 a zip archive", "not a bundle"),
    ],
    ids=range(6),
)
def test_a_malformed_bundle_changes_nothing(empty_cache, tmp_path, content, cause):
    with pytest.raises(RedwarpError, match=cause):
        imported(tmp_path / "bundle", content)
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


ANYTHING = st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3)
FIELDS = st.sampled_from(["kernel", "demangled", "variant", "target", "compile_seconds", "program", "keyed"])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.dictionaries(FIELDS, ANYTHING))
def test_a_strange_description_cannot_break_the_listing(tmp_path_factory, fields):
    folder, inputs = tmp_path_factory.mktemp("strange"), {"kind": "kernel"}
    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(BadBundle):
        patch.setenv("REDWARP_CACHE_DIR", str(folder))
        imported(folder / "bundle", packed([(make_key(inputs), Entry(keyed(inputs) | fields, b""))]))
        json.dumps(ask_cache("list"), allow_nan=False)
        assert ask_cache("stats")["entries"] == 1
