"""Convex polygons, which are the labels: N x 2 points, with pixel edges on integers."""

from typing import NamedTuple

import cv2
import numpy as np

from pvedge.synthetic.fields import Bytes, Field

_FRACTION_BITS = 4
_TRACED_PX = 400


class Ellipse(NamedTuple):
    """The ellipse with a polygon's second moments. The columns of `axes` are the long and the short one."""

    centre: Field
    axes: Field
    radii: Field


def hull_of(points: Field) -> Field:
    """Clockwise, as y points down."""
    return cv2.convexHull(points.astype(np.float32))[:, 0]


def trace(mask: Bytes) -> Field | None:
    """The hull of an antialiased mask, finer than a pixel."""
    zoom = int(np.clip(_TRACED_PX // max(mask.shape), 1, 6))
    solid = cv2.resize(mask, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR) > 127
    contours, _ = cv2.findContours(solid.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    hull = hull_of((np.concatenate(contours)[:, 0] + 0.5) / zoom)
    return hull if area(hull) > 2 else None


def area(polygon: Field) -> float:
    return cv2.contourArea(polygon.astype(np.float32)) if len(polygon) > 2 else 0.0


def rectangle(x0: float, y0: float, x1: float, y1: float) -> Field:
    return np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]], np.float32)


def intersection(one: Field, other: Field) -> Field:
    if (one.min(axis=0) >= other.max(axis=0)).any() or (other.min(axis=0) >= one.max(axis=0)).any():
        return np.empty((0, 2), np.float32)
    _, points = cv2.intersectConvexConvex(one.astype(np.float32), other.astype(np.float32))
    if points is None:
        return np.empty((0, 2), np.float32)
    # Where two edges are parallel, OpenCV can give a point that is far away or NaN.
    near = (points > one.min(axis=0) - 1) & (points < one.max(axis=0) + 1)
    return np.asarray(points[near.all(axis=2)])


def ellipse_of(polygon: Field) -> Ellipse:
    moments = cv2.moments(polygon.astype(np.float32))
    mass = max(moments["m00"], 1e-6)
    xx, xy, yy = (moments[name] / mass for name in ("mu20", "mu11", "mu02"))
    angle, spread = np.arctan2(2 * xy, xx - yy) / 2, np.hypot(xx - yy, 2 * xy)
    cos, sin = np.cos(angle), np.sin(angle)
    return Ellipse(
        np.array([moments["m10"], moments["m01"]]) / mass,
        np.array([[cos, -sin], [sin, cos]]),
        np.sqrt(np.maximum([2 * (xx + yy + spread), 2 * (xx + yy - spread)], 0.01)),
    )


def resized(polygon: Field, ellipse: Ellipse, radii: Field) -> Field:
    """`polygon` scaled along its ellipse's axes, to these radii."""
    centre, axes, own = ellipse
    return np.asarray((polygon - centre) @ (axes * (radii / own)) @ axes.T + centre)


def distances_along(polygon: Field, origins: Field, directions: Field) -> Field:
    """How far each line runs from its origin until it leaves `polygon`. Negative if it left before."""
    edges = np.roll(polygon, -1, axis=0) - polygon
    normals = edges[:, ::-1] * (1, -1)
    normals *= np.sign(((polygon - polygon.mean(axis=0)) * normals).sum())
    speeds = directions @ normals.T
    gaps = (polygon * normals).sum(axis=1) - origins @ normals.T
    return np.asarray(np.where(speeds > 1e-6, gaps / np.maximum(speeds, 1e-6), np.inf).min(axis=1))


def fill(canvas: Bytes, polygon: Field, value: int) -> None:
    """Set the pixels that `polygon` covers or touches."""
    points = np.round((polygon - 0.5) * (1 << _FRACTION_BITS)).astype(np.int32)
    cv2.fillConvexPoly(canvas, points, (value,), shift=_FRACTION_BITS)
