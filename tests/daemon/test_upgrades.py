"""An upgrade in the middle of a request."""

import pytest

from redwarp.cache.store import Store
from redwarp.daemon.config.settings import Settings
from redwarp.daemon.jobs.pool import Pool
from redwarp.daemon.jobs.scheduler import Caller, Scheduler
from redwarp.daemon.jobs.speculation import SpeculativeCompiler
from redwarp.daemon.jobs.tiers import Tiers
from redwarp.daemon.jobs.translations import Translations
from redwarp.daemon.jobs.upgrades import Outdated, UpgradeMonitor
from redwarp.daemon.protocol import messages
from support.caches import load_request


class UpgradedWhenAWorkerStarts(UpgradeMonitor):
    def __init__(self, pool):
        super().__init__()
        self.pool = pool

    def has_changed(self):
        return len(self.pool) > 0


def test_what_newer_code_may_have_made_is_delivered_but_not_kept(tmp_path, request):
    store, pool = Store(tmp_path), Pool(Settings())
    request.addfinalizer(pool.close)
    tiers = Tiers(store, None, Scheduler(1), UpgradedWhenAWorkerStarts(pool))
    translations = Translations(tiers, pool, SpeculativeCompiler(store, Settings()))
    assert messages.kernel_names(translations.load(load_request("first"), Caller(1))) == ["first"]
    assert list(store.files) == []
    with pytest.raises(Outdated):
        translations.load(load_request("first"), Caller(1))
