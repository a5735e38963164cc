"""Whether the images still come from the same camera, at the same size."""

from __future__ import annotations


class Origin:
    """Some players put each image's own name in its frame_id, which is no change of camera."""

    def __init__(self) -> None:
        self._size: tuple[int, ...] = ()
        self._names: tuple[str | None, str | None] = None, None
        """The frame_id before the present one, and that."""
        self._lasted = False

    def has_changed(self, frame_id: str, size: tuple[int, ...]) -> bool:
        """Note a frame. True if earlier frames' pixels mean nothing in this one."""
        earlier, present = self._names
        renamed = frame_id != present
        changed = size != self._size or (renamed and (self._lasted or frame_id == earlier))
        self._size, self._lasted = size, not renamed
        if renamed:
            self._names = present, frame_id
        return changed
