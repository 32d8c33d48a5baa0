import hashlib
import random
import shutil
import stat
import struct
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redwarp.cache import eviction
from redwarp.cache.entry import Entry, make_key
from redwarp.cache.queries import Item
from redwarp.cache.store import Store
from support.caches import counts, listed

KEY = make_key({"kernel": "scale"})
OTHER_KEY = make_key({"kernel": "blur"})
ENTRY = Entry({"kernel": "scale", "variant": 0}, b"\x7fELF and so on")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "cache")


def file_of(store, key):
    [path] = store.directory.rglob(key)
    return path


def test_an_empty_cache_misses_and_creates_nothing(store):
    assert store.get(KEY) is None
    assert listed(store) == []
    assert counts(store) == {}
    store.clear()
    assert not store.directory.exists()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.dictionaries(st.text(), st.text() | st.integers()), st.binary())
def test_a_hit_is_what_was_put(tmp_path_factory, description, payload):
    directory = tmp_path_factory.mktemp("store")
    Store(directory).put(KEY, Entry(description, payload))
    assert Store(directory).get(KEY) == (description, payload)


def test_keys_depend_on_every_input_and_not_on_their_order():
    assert make_key({"a": "x", "b": 1}) == make_key({"b": 1, "a": "x"})
    inputs = [{"a": "x", "b": "y"}, {"a": "xy", "b": ""}, {"a": "y", "b": "x"}, {"a": "1"}, {"a": 1}]
    assert len(set(map(make_key, inputs))) == len(inputs)


def test_every_flipped_byte_and_every_wrong_length_is_a_miss(store):
    store.put(KEY, ENTRY)
    path = file_of(store, KEY)
    sound = path.read_bytes()
    flipped = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in range(len(sound))]
    damages = [*flipped, *(sound[:length] for length in range(len(sound))), sound + b"\0"]
    for damaged in damages:
        path.write_bytes(damaged)
        assert store.get(KEY) is None
        assert not path.exists()
    assert counts(store) == {"damaged": len(damages)}


def test_a_sound_entry_under_another_name_is_a_miss(store):
    store.put(KEY, ENTRY)
    store.put(OTHER_KEY, Entry({}, b"other"))
    shutil.copy(file_of(store, KEY), file_of(store, OTHER_KEY))
    assert store.get(OTHER_KEY) is None


def test_a_reader_never_sees_half_an_entry(store):
    versions = [Entry({}, bytes([number]) * 200_000) for number in range(2)]
    store.put(KEY, versions[0])

    def write():
        for number in range(100):
            store.put(KEY, versions[number % 2])

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        assert store.get(KEY) in versions
    assert counts(store) == {}


def test_uses_are_counted_for_each_user(store):
    store.put(KEY, ENTRY)
    [before] = listed(store)
    for user, program in ((1, "first"), (1, "first"), (2, "second")):
        store.note_use(KEY, user, program, hits=1)
    [after] = listed(store)
    assert (before["hits"], before["size"]) == (0, file_of(store, KEY).stat().st_size)
    assert (after["hits"], after["last_used"] > before["last_used"]) == (3, True)
    seen = [[(row["program"], row["hits"]) for row in listed(store, user=user)] for user in (1, 2, 3)]
    assert seen == [[("first", 2)], [("second", 1)], []]


def test_only_the_owner_may_enter_even_a_directory_that_was_open(store):
    store.directory.mkdir(mode=0o777)
    store.put(KEY, ENTRY)
    [root] = store.directory.iterdir()
    assert stat.S_IMODE(root.stat().st_mode) == 0o700


def test_a_removed_directory_comes_back(store):
    store.put(KEY, ENTRY)
    shutil.rmtree(store.directory)
    assert store.get(KEY) is None
    store.put(KEY, ENTRY)
    assert store.get(KEY) == ENTRY


def test_a_failed_write_is_counted_and_leaves_nothing(store):
    store.put(KEY, ENTRY)
    path = file_of(store, KEY)
    path.unlink()
    (path / "in the way").mkdir(parents=True)
    with pytest.raises(OSError):
        store.put(KEY, ENTRY)
    assert list(path.parent.iterdir()) == [path]
    assert list(store.directory.glob("*/partial/*")) == listed(store) == []
    assert counts(store) == {"failed_writes": 1}


def test_clearing_spares_the_users_own_files(store):
    store.put(KEY, ENTRY)
    store.count("hits")
    (store.directory / "notes.txt").write_text("mine")
    store.clear()
    assert [path.name for path in store.directory.iterdir()] == ["notes.txt"]
    assert counts(store) == {}


def test_counts_from_many_writers_add_up(store):
    store.put(KEY, ENTRY)

    def count():
        own = Store(store.directory)
        for _ in range(10):
            own.count("hits")
            own.flush()

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts(store) == {"hits": 40}


def test_a_damaged_catalogue_never_costs_an_entry(store):
    store.put(KEY, ENTRY, user=1)
    [path] = store.directory.glob("*/catalogue*")
    sound = path.read_bytes()
    # The header, and a sample of the bytes that are in use.
    places = [*range(100), *random.Random(1).sample([at for at, byte in enumerate(sound) if byte], 150)]
    for at in places:
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :])
        store.put(OTHER_KEY, ENTRY, user=1)
        listed(store)
        assert store.get(KEY) == store.get(OTHER_KEY) == ENTRY


@pytest.mark.parametrize("damage", [None, b"", b"not a database" * 100])
def test_the_catalogue_is_rebuilt_from_the_files(store, damage):
    store.put(KEY, ENTRY)
    [path] = store.directory.glob("*/catalogue*")
    path.unlink() if damage is None else path.write_bytes(damage)
    assert [(row["key"], row["kernel"]) for row in listed(store)] == [(KEY, "scale")]


def fill(store, names, user):
    for name in names:
        store.put(make_key({"name": name}), Entry({"kernel": name}, bytes(1000)), user)


def test_the_least_recently_used_are_evicted(tmp_path):
    store = Store(tmp_path, limit=4500)  # four entries, and three after an eviction
    fill(store, "abcd", user=1)
    store.note_use(make_key({"name": "a"}), 1, hits=1)
    fill(store, "e", user=1)
    assert [row["kernel"] for row in listed(store)] == ["e", "a", "d"]
    assert (len(list(store.files)), counts(store)) == (3, {"evictions": 2})


def test_one_user_cannot_flush_out_another(tmp_path):
    store = Store(tmp_path, limit=10_000)
    fill(store, "abc", user=1)
    fill(store, map(str, range(30)), user=2)
    assert [row["kernel"] for row in listed(store, user=1)] == ["c", "b", "a"]
    assert sum(path.stat().st_size for path in tmp_path.glob("*/??/*")) <= 10_000


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 50), st.sets(st.integers(0, 3)))), st.integers(0, 300))
def test_what_eviction_leaves_always_fits(entries, size):
    items = [Item(str(number), weight, "kernel") for number, (weight, _) in enumerate(entries)]
    users = {item.key: owners for item, (_, owners) in zip(items, entries, strict=True)}
    assert sum(item.size for item in set(items) - set(eviction.choose(items, users, size))) <= size


def test_a_version_1_entry_stays_readable(store):
    """Built from docs/internals/files.md, so that the stored format cannot drift."""
    description, payload = b'{"kernel": "scale"}', b"code"
    checksum = hashlib.sha256(KEY.encode() + description + payload).digest()
    header = b"RWCE" + struct.pack("<HHIQ", 1, 0, len(description), len(payload)) + checksum
    path = store.directory / "entries-v1" / KEY[:2] / KEY
    path.parent.mkdir(parents=True)
    path.write_bytes(header + description + payload)
    assert store.get(KEY) == ({"kernel": "scale"}, b"code")
