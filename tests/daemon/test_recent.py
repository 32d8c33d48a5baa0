import pytest

from redwarp.daemon.protocol.frames import UnknownModule
from redwarp.daemon.worker.recent import RecentModules


@pytest.mark.parametrize("budget", [{"max_count": 2, "max_bytes": 999}, {"max_count": 9, "max_bytes": 25}])
def test_the_module_used_longest_ago_goes_first(budget):
    modules = RecentModules(**budget)
    for identifier in (b"a", b"b", b"b"):
        modules.add(identifier, identifier.upper(), 10)
    modules.get(b"a")
    modules.add(b"c", b"C", 10)
    assert (modules.get(b"a"), modules.get(b"c")) == (b"A", b"C")
    with pytest.raises(UnknownModule):
        modules.get(b"b")


def test_the_newest_is_kept_however_large():
    modules = RecentModules(max_count=9, max_bytes=10)
    modules.add(b"a", "A", 1000)
    assert modules.get(b"a") == "A"


def test_each_user_has_their_own_modules_and_the_greediest_gives_way():
    modules = RecentModules(max_count=4, max_bytes=100)
    modules.add(b"a", "A", 10, user=1)
    for number in range(10):
        modules.add(bytes([number]), number, 10, user=2)
    assert modules.get(b"a", user=1) == "A"
    with pytest.raises(UnknownModule):
        modules.get(b"a", user=2)
    modules.forget_unused(seconds=0)
    with pytest.raises(UnknownModule):
        modules.get(b"a", user=1)
