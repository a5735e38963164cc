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


DEGRADATIONS = (glare, blur, smoke, noise, interlace, compress)


def blank(size: tuple[int, int], rng: np.random.Generator) -> Pixels:
    """What a covered, dazzled or unplugged camera sends."""
    shape = (size[1], size[0], 3)
    level = rng.choice([0, 128, 255, rng.integers(256)])
    spread = rng.choice([0, 0, 20, 128]) * rng.uniform(-1, 1, shape)
    return (level + spread).clip(0, 255).astype(np.uint8)
