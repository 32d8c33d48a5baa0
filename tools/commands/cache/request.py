"""Asks the cache's daemon, or looks into the cache directly when none is running."""

import contextlib
import functools
import json
from typing import Any

from redwarp.cache.store import Store
from redwarp.daemon.client.requests import attempts
from redwarp.daemon.client.start import connect_if_listening
from redwarp.daemon.config import places, settings
from redwarp.daemon.jobs.cache_actions import CacheRequest
from redwarp.daemon.jobs.upgrades import translator_fingerprint
from redwarp.daemon.protocol import frames
from redwarp.daemon.protocol.frames import Kind, Request


def ask_cache(action: str, descriptor: int | None = None, **arguments: object) -> dict[str, Any]:
    body = json.dumps({"action": action, **arguments}).encode()
    for _ in attempts():
        connection = connect_if_listening()
        if not connection:
            break
        with contextlib.suppress(ConnectionError), connection:
            answer: dict[str, Any] = json.loads(frames.call(connection, Kind.CACHE, body, descriptor))
            return answer
    store = Store(places.cache_directory(), settings.load().cache_size)
    try:
        request = Request(Kind.CACHE, body, descriptor)
        return CacheRequest(store, functools.cache(translator_fingerprint), None, request).answer()
    finally:
        store.flush()
