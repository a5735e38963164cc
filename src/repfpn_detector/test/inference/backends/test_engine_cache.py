import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from repfpn_detector.errors import BackendError
from repfpn_detector.inference.backends.cache import EngineCache, UnloadableEngineError


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def obtain(cache, content, load=bytes):
    return cache.obtain(lambda: content, load, print)


def test_an_engine_is_built_once_and_stored_plainly_in_a_private_folder():
    cache = EngineCache(b"graph", "10.3; Orin")
    assert obtain(cache, b"first") == obtain(EngineCache(b"graph", "10.3; Orin"), b"second")
    assert cache.engine.read_bytes() == b"first"
    assert cache.folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("other", [(b"retrained", "10.3; Orin"), (b"graph", "10.16; Orin")])
def test_another_model_or_platform_gets_its_own_engine_even_if_one_is_copied_in(other):
    first, second = EngineCache(b"graph", "10.3; Orin"), EngineCache(*other)
    obtain(first, b"first")
    for suffix in (".engine", ".seal"):
        shutil.copy(first.engine.with_suffix(suffix), second.engine.with_suffix(suffix))
    assert obtain(second, b"second") == b"second"
    assert obtain(first, b"third") == b"first"


def test_a_truncated_engine_is_rebuilt():
    cache = EngineCache(b"graph", "")
    obtain(cache, b"first")
    cache.engine.write_bytes(b"fir")
    assert obtain(cache, b"second") == b"second"


def test_an_engine_that_the_runtime_refuses_is_rebuilt():
    def load(engine):
        if engine == b"stale":
            raise UnloadableEngineError("built by another version")
        return engine

    cache = EngineCache(b"graph", "")
    obtain(cache, b"stale")
    assert obtain(cache, b"fresh", load) == b"fresh"


def test_two_that_start_together_build_once():
    builds = []

    def build():
        builds.append(None)
        time.sleep(0.3)
        return b"engine"

    with ThreadPoolExecutor(2) as pool:
        starts = [pool.submit(EngineCache(b"g", "").obtain, build, bytes, print) for _ in range(2)]
    assert [start.result() for start in starts] == [b"engine"] * 2
    assert len(builds) == 1


def test_another_users_folder_is_refused(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(BackendError, match="another user"):
        obtain(EngineCache(b"graph", ""), b"engine")
