import resource
import signal
import struct

import numpy as np
import pytest

from repfpn_detector.errors import InputError, RepFPNError
from repfpn_detector.media.video import CODECS, MARK, VideoWriter, is_recording, open_video
from repfpn_detector.media.video_clock import VideoClock

FRAMES = 40
TICKS = 512
"""Of a frame at 25 Hz, in an MP4 that OpenCV writes."""


def write(path, view):
    with VideoWriter(path, 25) as video:
        for shift in range(FRAMES):
            video.write(np.roll(view.image[::4, ::4], shift, axis=1))
    return bytearray(path.read_bytes())


def periods(path):
    """In milliseconds."""
    return (np.diff([frame.stamp for frame in open_video(path).frames]) / 1e6).tolist()


@pytest.mark.parametrize("suffix", CODECS)
def test_our_own_video_reads_whole_and_is_told_from_a_recording(tmp_path, view, suffix, capfd):
    path = tmp_path / f"clip{suffix}"
    data = write(path, view)
    assert periods(path) == [40] * (FRAMES - 1)
    assert not is_recording(path)
    assert capfd.readouterr().err == ""
    path.write_bytes(data.removesuffix(MARK))
    assert is_recording(path)


def test_a_truncated_video_is_an_error(tmp_path, view):
    path = tmp_path / "clip.avi"
    data = write(path, view)
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="truncated"):
        periods(path)


def test_a_truncated_video_that_only_guesses_its_length_is_warned_of(tmp_path, view, caplog):
    path = tmp_path / "clip.mkv"
    data = write(path, view)
    path.write_bytes(data[: len(data) // 3])
    assert len(periods(path)) < FRAMES / 2
    assert "may be truncated" in caplog.text


def test_a_damaged_frame_is_not_taken_for_the_end(tmp_path, view):
    path = tmp_path / "clip.avi"
    data = write(path, view)
    start = len(data)
    for _ in range(2):
        start = data.rindex(b"\xff\xd8\xff", 0, start)
    end = data.index(b"\xff\xd9", start)
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    with pytest.raises(InputError, match=f"damaged.* {FRAMES - 2} frames"):
        periods(path)


def test_a_clip_that_was_cut_without_encoding_is_whole(tmp_path, view):
    path = tmp_path / "clip.mp4"
    data = write(path, view)
    struct.pack_into(">II", data, data.rindex(b"elst") + 12, 40 * (FRAMES - 10), 10 * TICKS)
    path.write_bytes(data)
    assert periods(path) == [40] * (FRAMES - 11)


def test_a_gap_in_a_recording_stays_a_gap(tmp_path, view):
    path = tmp_path / "clip.mp4"
    data = write(path, view)
    times = data.rindex(b"stts") + 8
    data[times : times + 12] = struct.pack(">7I", 3, 5, TICKS, 1, 50 * TICKS, FRAMES - 6, TICKS)
    for box in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts"):
        size = data.rindex(box) - 4
        struct.pack_into(">I", data, size, struct.unpack_from(">I", data, size)[0] + 16)
    struct.pack_into(">I", data, data.rindex(b"elst") + 12, 40 * (FRAMES + 49))
    path.write_bytes(data)
    assert periods(path) == [40] * 5 + [2000] + [40] * (FRAMES - 7)


@pytest.mark.parametrize(
    "times", [[0, 120, 80, 160, 40, 280, 240, 320], [0, 40, 80, 0, 160, 200, 0, 280], [0] * 8]
)
def test_times_that_are_out_of_order_or_missing_do_not_stretch_a_video(times):
    clock = VideoClock(25)
    assert (np.diff([clock.stamp(time) for time in times])[1:] == 40e6).all()


@pytest.mark.parametrize("stated", [25, 30])
@pytest.mark.parametrize("grain", [44, 80, 100])
def test_times_that_repeat_do_not_stretch_a_video(grain, stated):
    clock = VideoClock(stated)
    stamps = np.array([clock.stamp(40 * n // grain * grain) for n in range(251)]) / 1e6
    assert (np.diff(stamps) > 0).all()
    assert np.ptp(stamps) == pytest.approx(10_000, abs=100)


@pytest.mark.parametrize(("rate", "grain", "stated"), [(60, 100, 59.94), (30, 200, 29.97)])
def test_coarse_times_give_even_steps(rate, grain, stated):
    clock = VideoClock(stated)
    stamps = [clock.stamp(1000 * n // rate // grain * grain) for n in range(20 * rate)]
    assert np.diff(stamps) == pytest.approx(1e9 / rate, rel=0.15)


def test_times_that_stick_for_a_while_do_not_hurry_the_frames_after_them():
    clock = VideoClock(25)
    stamps = [clock.stamp(time) for time in np.cumsum([*[40] * 30, *[0] * 25, *[40] * 60, 1000])]
    assert np.diff(stamps).tolist() == [*[40e6] * 114, 1000e6]


def test_a_join_of_two_files_spoils_no_other_interval():
    steps, clock = [*[40] * 25, 9000, 40, -1000, *[40] * 25, 2000, 40], VideoClock(25)
    intervals = np.diff([clock.stamp(time) for time in np.cumsum([0, *steps])]) / 1e6
    assert intervals.tolist() == [step if step > 0 else 40 for step in steps]


def test_a_video_that_does_not_fit_on_the_disk_is_an_error(tmp_path, view):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises((RepFPNError, OSError)):
            write(tmp_path / "clip.mp4", view)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
