"""Writes tests/golden/pictures: one upright picture in each format, stored on its side and in Adobe RGB.

Needs pillow, pillow-heif and numpy, and no PyTorch.
"""

import json
import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

FOLDER = Path(__file__).parent.parent / "golden" / "pictures"
GAMMA = 563 / 256
# The quadrants in reading order, in Adobe RGB.
COLOURS = np.array([[190, 70, 60], [110, 166, 83], [70, 80, 180], [200, 200, 200]])
# From the Adobe RGB (1998) specification and IEC 61966-2-1.
ADOBE_TO_XYZ = np.array([[0.57667, 0.18556, 0.18823], [0.29734, 0.62736, 0.07529], [0.02703, 0.07069, 0.99134]])
XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
ADOBE_D50 = [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)]
D50 = (0.9642, 1, 0.8249)


def xyz(values: Iterable[float]) -> bytes:
    return b"XYZ \0\0\0\0" + b"".join(struct.pack(">i", round(value * 65536)) for value in values)


def curve(gamma: float) -> bytes:
    return b"curv\0\0\0\0" + struct.pack(">IHH", 1, round(gamma * 256), 0)


def profile(space: bytes, tags: dict[bytes, bytes]) -> bytes:
    tags = {b"wtpt": xyz(D50), **tags}
    start = 132 + 12 * len(tags)
    table = data = b""
    for name, body in tags.items():
        table += name + struct.pack(">II", start + len(data), len(body))
        data += body
    head = b"\2\x10\0\0mntr" + space + b"XYZ " + bytes(12) + b"acsp" + bytes(28) + xyz(D50)[8:] + bytes(48)
    return struct.pack(">II", start + len(data), 0) + head + struct.pack(">I", len(tags)) + table + data


def as_srgb(linear: np.ndarray) -> list[int]:
    return np.rint(255 * (1.055 * linear ** (1 / 2.4) - 0.055)).astype(int).tolist()


def main() -> None:
    pillow_heif.register_heif_opener()
    FOLDER.mkdir(exist_ok=True)
    tags = {name + b"XYZ": xyz(primary) for name, primary in zip((b"r", b"g", b"b"), ADOBE_D50, strict=True)}
    tags |= {name + b"TRC": curve(GAMMA) for name in (b"r", b"g", b"b")}
    upright = Image.fromarray(COLOURS.reshape(2, 2, 3).astype(np.uint8)).resize((64, 128), Image.Resampling.NEAREST)
    stored = upright.transpose(Image.Transpose.ROTATE_90)
    exif = Image.Exif()
    exif[0x112] = 6
    shared = {"icc_profile": profile(b"RGB ", tags), "exif": exif.tobytes()}
    for extension in ("jpg", "png", "webp", "heic", "avif"):
        stored.save(FOLDER / f"turned.{extension}", quality=95, **shared)
    stored.save(FOLDER / "turned.tiff", compression="tiff_adobe_deflate", **shared)
    stored.convert("RGBA").save(FOLDER / "turned-alpha.png", **shared)
    black = Image.new("RGB", stored.size)
    stored.save(FOLDER / "turned-moving.webp", append_images=[black], duration=[750, 250], lossless=True, **shared)
    Image.new("L", (16, 16), 64).save(FOLDER / "linear-grey.png", icc_profile=profile(b"GRAY", {b"kTRC": curve(1)}))
    Image.new("CMYK", (16, 16), (0, 90, 90, 0)).save(FOLDER / "cmyk.jpg", icc_profile=profile(b"CMYK", {}))
    expected = {"quadrants": as_srgb((COLOURS / 255) ** GAMMA @ (XYZ_TO_SRGB @ ADOBE_TO_XYZ).T)}
    expected["grey"] = as_srgb(np.full(3, 64 / 255))
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
