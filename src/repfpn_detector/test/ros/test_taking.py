"""Images that rclpy publishes, taken over real DDS."""

import random
import time
from array import array
from pathlib import Path

import numpy as np
import pytest
import rclpy
from sensor_msgs.msg import CompressedImage, Image

from repfpn_detector.media.encodings import picture_of
from repfpn_detector.ros.taking import ImageTaker

pytestmark = pytest.mark.ros


@pytest.fixture
def link(rig):
    """Gives a taker of one type, and a function that sends a message and takes it."""
    node = rclpy.create_node("taker", namespace=rig.namespace, context=rig.node.context)

    def make(kind):
        taker = ImageTaker(node.create_subscription(kind, "image", lambda _: None, 10))
        camera = node.create_publisher(kind, "image", 10)
        rig.until(camera.get_subscription_count)

        def carry(message, wait=0):
            camera.publish(message)
            time.sleep(wait)
            return rig.until(taker.take)

        return taker, carry

    yield make
    node.destroy_node()


def resident_megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) >> 8


@pytest.mark.parametrize("kind", [Image, CompressedImage])
def test_every_field_arrives_as_it_was_sent(link, kind):
    taker, carry = link(kind)
    draw = random.Random(0)
    values = {
        "string": lambda: "".join(draw.choices("bgr8_/ é鏡", k=draw.choice([0, 1, 7, 300]))),
        "uint8": lambda: draw.randrange(2**8),
        "uint32": lambda: draw.randrange(2**32),
        "sequence<uint8>": lambda: array("B", draw.randbytes(draw.choice([0, 1, 5, 70_001]))),
    }
    fields = {n: t for n, t in kind.get_fields_and_field_types().items() if n != "header"}
    for number in range(1, 41):
        sent = kind(**{name: values[type_name]() for name, type_name in fields.items()})
        sent.header.frame_id = values["string"]()
        sent.header.stamp.sec = draw.randrange(-(2**31), 2**31)
        sent.header.stamp.nanosec = values["uint32"]()
        arrival = carry(sent)
        assert kind(**vars(arrival.image) | {"data": array("B", arrival.image.data)}) == sent
        assert arrival.number == number
    assert taker.take() is None


def test_pixels_last_as_long_as_a_view_of_them_and_no_longer(link, encode):
    _, carry = link(Image)
    first = np.random.default_rng(0).integers(0, 255, (1080, 1920, 3), np.uint8)
    kept = picture_of(carry(Image(**encode(first))).image).pixels[5:]
    other = Image(**encode(~first))
    for _ in range(20):
        carry(other)
    before = resident_megabytes()
    for _ in range(50):
        carry(other)
    assert resident_megabytes() - before < 100, "50 frames are 300 MB"
    assert np.array_equal(kept, first[5:])


def test_an_image_is_as_old_as_its_wait_in_the_queue(link):
    _, carry = link(Image)
    sent = time.monotonic()
    assert 0.25 < carry(Image(), wait=0.5).delay < time.monotonic() - sent
