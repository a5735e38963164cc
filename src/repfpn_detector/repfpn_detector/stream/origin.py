"""Whether the images still come from the same camera."""

from __future__ import annotations


class Origin:
    """Some players put each image's own name in its frame_id, which is no change of camera."""

    def __init__(self) -> None:
        self._mark: object = None
        self._names: tuple[str | None, str | None] = None, None
        """The frame_id before the present one, and that."""
        self._lasted = False

    def has_changed(self, frame_id: str, mark: object) -> bool:
        """Note a frame. True if it is another camera's, by its name or a mark such as its size."""
        earlier, present = self._names
        renamed = frame_id != present
        changed = mark != self._mark or (renamed and (self._lasted or frame_id == earlier))
        self._mark, self._lasted = mark, not renamed
        if renamed:
            self._names = present, frame_id
        return changed
