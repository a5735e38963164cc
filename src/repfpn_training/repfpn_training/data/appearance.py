"""Augmentations that change how pixels look, as another camera or a worse moment would."""

from __future__ import annotations

import cv2
import numpy as np

from repfpn_detector.arrays import Pixels


def recolour(image: Pixels, strength: float, rng: np.random.Generator) -> Pixels:
    """Change saturation, white balance, exposure and gamma."""
    saturation = np.exp(strength * rng.uniform(-0.4, 0.3))
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([0.114, 0.587, 0.299])
    gains = np.exp(strength * (rng.uniform(-0.4, 0.3) + rng.uniform(-0.1, 0.1, (3, 1))))
    gamma = np.exp(strength * rng.uniform(-0.25, 0.25))
    curve = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    return cv2.LUT(cv2.transform(image, gains * mixing), curve)


def blur(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Defocus or motion."""
    across, down = rng.uniform(0.1, 1.3, 2) * image.shape[1] / 320
    return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)


def sharpen(image: Pixels, rng: np.random.Generator) -> Pixels:
    """A video processor's edge enhancement."""
    soft, amount = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.6, 1.3)), rng.uniform(0.5, 2)
    return cv2.addWeighted(image, 1 + amount, soft, -amount, 0)


def smoke(image: Pixels, rng: np.random.Generator) -> Pixels:
    coarse = rng.uniform(0, rng.uniform(0.2, 0.6), (3, 4)).astype(np.float32)
    density = cv2.resize(coarse, image.shape[1::-1])
    return cv2.blendLinear(np.full_like(image, rng.integers(130, 220)), image, density, 1 - density)


def noise(image: Pixels, rng: np.random.Generator) -> Pixels:
    grain = rng.standard_normal(image.shape, np.float32) * rng.uniform(2, 8)
    return (image + grain).clip(0, 255).astype(np.uint8)


def glare(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Uneven light: a bright patch, and gloom away from it."""
    coarse = np.exp(rng.uniform(-0.7, 0.6, (3, 4, 1))).repeat(3, axis=2).astype(np.float32)
    return cv2.multiply(image, cv2.resize(coarse, image.shape[1::-1]), dtype=cv2.CV_8U)


def interlace(image: Pixels, rng: np.random.Generator) -> Pixels:
    combed = image.copy()
    combed[::2] = np.roll(image[::2], rng.choice((-1, 1)), axis=1)
    return combed


def compress(image: Pixels, rng: np.random.Generator) -> Pixels:
    quality = (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90)))
    return cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)


def regrade(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Another lamp and video processor, far from those that the frames were taken with."""
    mixing = np.eye(3) + rng.uniform(-0.15, 0.15, (3, 3))
    gains = np.exp(rng.uniform(-0.25, 0.25, (3, 1)))
    return recolour(cv2.transform(image, gains * mixing / mixing.sum(1, keepdims=True)), 1, rng)


def deepen(image: Pixels, rng: np.random.Generator) -> Pixels:
    """A video processor's boost of local contrast."""
    soft, amount = cv2.blur(image, (image.shape[1] // 12 + 1,) * 2), rng.uniform(0.3, 1.2)
    return cv2.addWeighted(image, 1 + amount, soft, -amount, 0)


DEGRADATIONS = (regrade, deepen, glare, blur, sharpen, smoke, noise, interlace, compress)


def tint(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Another organ's colours."""
    mixing = np.eye(3) + rng.uniform(-0.12, 0.12, (3, 3))
    return recolour(cv2.transform(image, mixing / mixing.sum(axis=1, keepdims=True)), 1.2, rng)


def glints(image: Pixels, rng: np.random.Generator) -> Pixels:
    """The lamp's reflections in wet tissue: patches of white specks, which look much like metal.

    They are the peaks of stretched noise, above a level that is lowest in a patch's middle.
    """
    image = image.copy()
    height, width = image.shape[:2]
    for _ in range(rng.integers(1, 6)):
        side = min(round(rng.uniform(0.12, 0.45) * width), height, width)
        x, y = rng.integers(-side // 2, (width - side // 2, height - side // 2))
        window = image[max(y, 0) : y + side, max(x, 0) : x + side]
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)
        grain = turn * (rng.uniform(1, 4), rng.uniform(1, 2), 0)
        peaks = cv2.warpAffine(
            rng.standard_normal((side, side), np.float32),
            grain * rng.uniform(0.8, 1.4),
            (side, side),
            borderMode=cv2.BORDER_WRAP,
        )
        places = np.indices((side, side), np.float32).T * (2 / side) - 1
        fall = np.square(places @ turn[:, :2].T) @ (1, rng.uniform(1, 8))
        shine = (peaks - rng.uniform(-0.3, 1) - 2.5 * fall) * rng.uniform(1, 5)
        sheen = rng.uniform(0, 0.3) * (1 - fall).clip(0)
        opacity = (shine.clip(0) + sheen).clip(0, 1)[max(-y, 0) :, max(-x, 0) :]
        opacity = opacity[: window.shape[0], : window.shape[1], None]
        lamp = rng.uniform(0.6, 1) * rng.uniform(230, 255, 3)
        window[:] = window + opacity * (lamp - window).clip(0)
    return image


def blank(size: tuple[int, int], rng: np.random.Generator) -> Pixels:
    """What a covered, dazzled or unplugged camera sends."""
    shape = (size[1], size[0], 3)
    level = rng.choice([0, 128, 255, rng.integers(256)])
    spread = rng.choice([0, 0, 20, 128]) * rng.uniform(-1, 1, shape)
    return (level + spread).clip(0, 255).astype(np.uint8)
