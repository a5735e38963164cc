"""Taking an image from a subscription, with its pixels left where the middleware put them.

rclpy would copy them once more, and hold the interpreter's lock through both copies. This makes
the same call into rcl, and reads the C message in place. The structures are those of rosidl
and rmw, which are the same in Humble and Jazzy.
"""

from __future__ import annotations

import time
import weakref
from ctypes import (
    CDLL,
    Structure,
    byref,
    c_int32,
    c_int64,
    c_size_t,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
    string_at,
)
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from repfpn_detector.arrays import Pixels
from repfpn_detector.errors import RepFPNError
from repfpn_detector.stream.delays import Delays

_OK, _NOTHING_TO_TAKE = 0, 401
_UNNUMBERED = 2**64 - 1


class _Bytes(Structure):
    _fields_ = (("address", c_size_t), ("size", c_size_t), ("capacity", c_size_t))

    def text(self) -> str:
        return string_at(self.address, self.size).decode(errors="replace")

    def view(self, owner: object) -> Pixels:
        """An array that keeps `owner` alive, as does every array made from it."""
        interface = {"shape": (self.size,), "typestr": "|u1", "data": (self.address, False)}
        holder = SimpleNamespace(owner=owner, __array_interface__=interface)
        return np.asarray(holder) if self.size else np.empty(0, np.uint8)


class _Header(Structure):
    _fields_ = (("sec", c_int32), ("nanosec", c_uint32), ("frame_id", _Bytes))

    def message(self) -> Any:
        stamp = Time(sec=self.sec, nanosec=self.nanosec)
        return Header(stamp=stamp, frame_id=self.frame_id.text())


class _Image(Structure):
    _fields_ = (
        ("header", _Header),
        ("height", c_uint32),
        ("width", c_uint32),
        ("encoding", _Bytes),
        ("is_bigendian", c_uint8),
        ("step", c_uint32),
        ("data", _Bytes),
    )

    def description(self) -> dict[str, Any]:
        numbers = ("height", "width", "is_bigendian", "step")
        return {name: getattr(self, name) for name in numbers} | {"encoding": self.encoding.text()}


class _CompressedImage(Structure):
    _fields_ = (("header", _Header), ("format", _Bytes), ("data", _Bytes))

    def description(self) -> dict[str, Any]:
        return {"format": self.format.text()}


class _MessageInfo(Structure):
    # From the 17th byte of the publisher's id on, releases differ.
    _fields_ = (
        ("sent", c_int64),
        ("received", c_int64),
        ("number", c_uint64),
        ("reception_number", c_uint64),
        ("middleware", c_void_p),
        ("publisher", c_uint8 * 16),
        ("rest", c_uint8 * 256),
    )


_LAYOUTS: dict[str, type[_Image | _CompressedImage]] = {
    "Image": _Image,
    "CompressedImage": _CompressedImage,
}


class Arrival(NamedTuple):
    image: Any
    """It has the message's fields. Its memory is freed when nothing refers to `data` any more."""
    delay: float
    """Seconds for which it was held up on its way and in the subscription's queue."""
    publisher: bytes
    number: int | None
    """In its publisher's sequence; None from a middleware that gives none."""


class ImageTaker:
    """For a subscription to Image or CompressedImage, whose handle must be in use meanwhile."""

    def __init__(self, subscription: Any) -> None:
        name = subscription.msg_type.__name__
        # rclpy has loaded both libraries, so their names find the very same ones.
        generated = CDLL("libsensor_msgs__rosidl_generator_c.so")
        self._take = CDLL("librcl.so").rcl_take
        self._create = generated[f"sensor_msgs__msg__{name}__create"]
        self._destroy = generated[f"sensor_msgs__msg__{name}__destroy"]
        self._create.restype, self._destroy.restype = c_void_p, None
        self._layout = _LAYOUTS[name]
        self._subscription = c_void_p(subscription.handle.pointer)
        self._delays = Delays()

    def take(self) -> Arrival | None:
        """The oldest image that waits, if any does."""
        address, info = self._create(), _MessageInfo()
        message = self._layout.from_address(address)
        # At exit a worker may still be reading.
        weakref.finalize(message, self._destroy, c_void_p(address)).atexit = False
        result = self._take(self._subscription, c_void_p(address), byref(info), None)
        if result == _NOTHING_TO_TAKE:
            return None
        if result != _OK:
            raise RepFPNError(f"rcl_take failed with code {result}")
        fields = {"header": message.header.message(), "data": message.data.view(message)}
        image = SimpleNamespace(**fields, **message.description())
        publisher = bytes(info.publisher)
        delay = self._delays.seconds(publisher, info.sent, info.received, time.time_ns())
        return Arrival(image, delay, publisher, None if info.number == _UNNUMBERED else info.number)
