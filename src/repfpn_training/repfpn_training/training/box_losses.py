"""The paper's box losses. Each takes predicted and true xyxy boxes, (..., 4), and gives (...)."""

from __future__ import annotations

import math

import torch
from torch import Tensor

EPSILON = 1e-7


def _size(boxes: Tensor) -> Tensor:
    return boxes[..., 2:] - boxes[..., :2]


def _hull_size(boxes: Tensor, truth: Tensor) -> Tensor:
    return boxes[..., 2:].maximum(truth[..., 2:]) - boxes[..., :2].minimum(truth[..., :2])


def _centre_penalty(boxes: Tensor, truth: Tensor) -> Tensor:
    """rho^2(b, b_gt) / c^2."""
    offset = (boxes[..., :2] + boxes[..., 2:] - truth[..., :2] - truth[..., 2:]) / 2
    return offset.square().sum(-1) / (_hull_size(boxes, truth).square().sum(-1) + EPSILON)


def iou(boxes: Tensor, truth: Tensor) -> Tensor:
    sides = boxes[..., 2:].minimum(truth[..., 2:]) - boxes[..., :2].maximum(truth[..., :2])
    shared = sides.clamp(min=0).prod(-1)
    return shared / (_size(boxes).prod(-1) + _size(truth).prod(-1) - shared + EPSILON)


def ciou(boxes: Tensor, truth: Tensor) -> Tensor:
    """Equations 1 to 3."""
    overlap = iou(boxes, truth)
    angles = torch.atan2(*_size(truth).unbind(-1)) - torch.atan2(*_size(boxes).unbind(-1))
    v = 4 / math.pi**2 * angles.square()
    alpha = (v / (1 - overlap + v + EPSILON)).detach()
    return 1 - overlap + _centre_penalty(boxes, truth) + alpha * v


def eiou(boxes: Tensor, truth: Tensor) -> Tensor:
    """Equation 5."""
    sides = (_size(boxes) - _size(truth)).square() / (_hull_size(boxes, truth).square() + EPSILON)
    return 1 - iou(boxes, truth) + _centre_penalty(boxes, truth) + sides.sum(-1)


def focal_eiou(boxes: Tensor, truth: Tensor) -> Tensor:
    """Equation 6. The IoU factor is a weight: a gradient through it would reward a worse box."""
    return iou(boxes, truth).detach().sqrt() * eiou(boxes, truth)


BOX_LOSSES = {"ciou": ciou, "eiou": eiou, "focal_eiou": focal_eiou}
