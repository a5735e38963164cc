from itertools import islice

import pytest

from repfpn_detector.tracking.numbering import LARGEST, lasting_ids


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_ids_go_on_whoever_gave_the_last_and_each_stream_counts_alone():
    first, standby = lasting_ids("/tools"), lasting_ids("/tools")
    assert [next(ids) for ids in (first, first, standby, first)] == [1, 2, 3, 4]
    assert next(lasting_ids("/other/tools")) == 1


def test_ids_go_on_rising_after_the_cache_is_emptied(cache):
    ids = lasting_ids("/tools")
    assert list(islice(ids, 2)) == [1, 2]
    next(cache.glob("repfpn/ids/*")).unlink()
    assert next(ids) == 3


def test_a_damaged_count_still_gives_ids_that_fit_the_message(cache):
    next(lasting_ids("/tools"))
    next(cache.glob("repfpn/ids/*")).write_bytes(b"\xff" * 9)
    ids = list(islice(lasting_ids("/tools"), 3))
    assert len(set(ids)) == 3
    assert all(0 < number <= LARGEST for number in ids)


def test_two_runs_with_nowhere_to_count_share_no_id(cache):
    cache.write_text("not a folder")
    first, second = (set(islice(lasting_ids("/tools"), 5)) for _ in range(2))
    assert len(first | second) == 10
