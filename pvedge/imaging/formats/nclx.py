"""HEIC and AVIF may name their colours by code (ITU-T H.273). This writes the matching ICC profile."""

import struct
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from pvedge.errors import PhotoError

# x and y of red, green and blue, all under D65. Other codes are sRGB's primaries or very near them.
_SRGB = (0.64, 0.33), (0.30, 0.60), (0.15, 0.06)
_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
# Gamma 2.2, gamma 2.8 and linear. Video's curves are shown as sRGB's, as browsers do.
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
_SRGB_CURVE = 2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045
_HDR_TRANSFERS = 16, 18

_D65, _D50 = np.array([0.95046, 1.0, 1.08906]), np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])


def profile_in(info: Mapping[Any, Any]) -> bytes | None:
    """The ICC profile of a picture with this `info` from Pillow or libheif; None for sRGB."""
    if isinstance(profile := info.get("icc_profile"), bytes):
        return profile
    codes = info.get("nclx_profile", {})
    primaries, transfer = codes.get("color_primaries"), codes.get("transfer_characteristics")
    if transfer in _HDR_TRANSFERS:
        raise PhotoError(
            "the photo is PQ or HLG HDR, with no standard rendering: turn that off, or save as JPEG"
        )
    return icc_profile(primaries, transfer) if primaries in _PRIMARIES or transfer in _GAMMAS else None


@cache
def icc_profile(primaries: int, transfer: int) -> bytes:
    colorants = np.array([(x, y, 1 - x - y) for x, y in _PRIMARIES.get(primaries, _SRGB)]).T
    to_xyz = colorants * np.linalg.solve(colorants, _D65)
    to_d50 = np.linalg.solve(_BRADFORD, np.diag((_BRADFORD @ _D50) / (_BRADFORD @ _D65)) @ _BRADFORD)
    kind, parameters = (0, (_GAMMAS[transfer],)) if transfer in _GAMMAS else (3, _SRGB_CURVE)
    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(_D50)}
    for channel, xyz in zip((b"r", b"g", b"b"), (to_d50 @ to_xyz).T, strict=True):
        tags[channel + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(xyz)
        tags[channel + b"TRC"] = struct.pack(">4s4xH2x", b"para", kind) + _fixed(parameters)
    return assembled(tags, b"mntrRGB XYZ ")


def assembled(tags: Mapping[bytes, bytes], kind: bytes) -> bytes:
    """An ICC profile. `kind` is its device class, colour space and connection space."""
    table, end = struct.pack(">I", len(tags)), 132 + 12 * len(tags)
    for name, body in tags.items():
        table += struct.pack(">4sII", name, end, len(body))
        end += len(body)
    header = struct.pack(">I4xB3x12s12x4s28x12s48x", end, 4, kind, b"acsp", _fixed(_D50))
    return header + table + b"".join(tags.values())


def _fixed(values: Iterable[float]) -> bytes:
    return b"".join(struct.pack(">i", round(value * 65536)) for value in values)
