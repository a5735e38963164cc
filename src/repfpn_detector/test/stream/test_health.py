import cv2
import numpy as np
import pytest

from repfpn_detector.stream.health import Health, Status
from repfpn_detector.stream.view import is_blind


@pytest.fixture(scope="module")
def canvas(view):
    return cv2.resize(view.image, (320, 256), interpolation=cv2.INTER_AREA)


def noisy(image, spread):
    grain = np.random.default_rng(0).normal(0, spread, (256, 320, 3))
    return (image + grain).clip(0, 255).astype(np.uint8)


def test_a_covered_camera_is_blind_however_noisy_and_a_dark_one_is_not(canvas):
    glow = cv2.GaussianBlur(canvas, (0, 0), 40)
    for picture in (0, 15, 255, glow):
        assert all(is_blind(noisy(picture, spread)) for spread in (0, 5, 60))
    assert not is_blind(canvas)
    assert not is_blind(noisy(canvas * 0.25, 1))


def test_the_backend_is_blamed_only_once_it_has_had_time_to_answer():
    health = Health(stale_after=0.5)
    for now, cause in ((10.0, "being processed"), (10.4, "being processed"), (10.6, "backend")):
        health.received(0, now)
        assert cause in health.verdict(now).detail


def test_no_real_frame_is_called_blind(real_data):
    frames = sorted(real_data.glob("endovis17/*_[1-68]/left_frames/*"))[::10]
    assert frames
    assert not any(is_blind(cv2.imread(str(path))) for path in frames)


def test_repeated_pixels_are_frozen_only_once_they_last(canvas):
    health = Health(stale_after=1)
    statuses = [health.answered(canvas, now, now).status for now in (0, 0.1, 0.5)]
    assert statuses == [Status.OK, Status.OK, Status.FROZEN]
    assert health.answered(noisy(canvas, 1), 0.6, 0.6).status is Status.OK


def with_text(image, text, y):
    return cv2.putText(image.copy(), text, (70, y), cv2.FONT_HERSHEY_SIMPLEX, 1, (255,) * 3, 2)


@pytest.mark.parametrize("padding", [0, 38])
def test_a_clock_does_not_hide_a_frozen_picture(canvas, padding):
    health, rows = Health(stale_after=1), ((padding, padding), (0, 0), (0, 0))
    shown = {t: np.pad(with_text(canvas, f"{t}", 30), rows) for t in (0, 0.25, 0.5)}
    ticks = [health.answered(picture, t, t) for t, picture in shown.items()]
    assert ticks[-1].status is Status.FROZEN


def test_a_message_or_colour_bars_are_no_view_but_tools_on_a_plain_table_are(canvas):
    bars = (np.arange(320)[:, None] * count // 320 * 97 % 256 for count in (7, 8))
    for picture in (with_text(canvas * 0, "NO SIGNAL", 130), *bars):
        assert is_blind(noisy(picture, 2))
    table = cv2.line(np.full_like(canvas, 200), (0, 200), (170, 120), (30,) * 3, 25)
    assert not is_blind(noisy(table, 2), has_tools=True)


def test_a_dialog_full_of_text_is_no_view(canvas):
    dialog = np.full_like(canvas, 60)
    for y in range(30, 256, 36):
        dialog = with_text(dialog, "Check the cable", y)
    assert is_blind(dialog)


def test_more_patience_does_not_revive_a_stream_that_has_stopped(canvas):
    health = Health(stale_after=1)
    health.answered(canvas, 0, 0)
    health.set_patience(2, 0.5)
    assert health.verdict(1.5).status is Status.OK
    health.set_patience(10, 3)
    assert health.verdict(3).status is Status.STALE


def test_a_late_answer_is_not_ok(canvas):
    assert Health(stale_after=1).answered(canvas, arrived=0, now=2).status is Status.STALE


@pytest.mark.parametrize(
    ("gaps", "losing"),
    [
        ([33] * 20, False),
        ([25, 41] * 10, False),
        ([500] * 20, False),
        ([33] * 10 + [5000] + [33] * 10, False),
        ([33, -900] * 10, False),
        ([33, 200, 66, 400] * 5, True),
        ([1500] * 3, True),
    ],
)
def test_loss_is_told_from_jitter_pauses_and_loops(gaps, losing):
    health = Health(stale_after=1)
    for stamp in np.cumsum([10**5, *gaps]):
        health.received(int(stamp) * 10**6, 0)
    assert health.is_losing_frames() == losing
