"""Draw the starter dataset: moving shapes on paper white, a background that no prompt can ask of the starter model.

Needs NumPy and the ffmpeg program.
"""

import argparse
import itertools
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Scene = tuple[str, str, str]  # colour, shape, direction

FRAMES, SIZE, FPS, RADIUS = 9, 64, 16, 14
PAPER = (0.90, 0.90, 0.86)
COLOURS = {
    "red": (0.9, 0.15, 0.15),
    "green": (0.15, 0.8, 0.2),
    "blue": (0.2, 0.35, 0.92),
    "yellow": (0.92, 0.82, 0.12),
}
SHAPES = ("circle", "square", "triangle")
DIRECTIONS = {"left": (-1, 0), "right": (1, 0), "up": (0, -1), "down": (0, 1)}
CHINESE = {
    "red": "红色",
    "green": "绿色",
    "blue": "蓝色",
    "yellow": "黄色",
    "circle": "圆形",
    "square": "正方形",
    "triangle": "三角形",
    "left": "向左",
    "right": "向右",
    "up": "向上",
    "down": "向下",
}
# The previews ask for these, to show the style carrying over to prompts that were never trained.
UNSEEN: set[Scene] = {("red", "square", "right"), ("blue", "triangle", "up")}


def choose_scenes() -> list[tuple[Scene, bool]]:
    """Give each coloured shape one English and one Chinese caption, and each direction six clips."""
    directions = list(DIRECTIONS)
    scenes = [
        ((colour, shape, directions[(index + (3 if chinese else 1)) % 4]), chinese)
        for index, (colour, shape) in enumerate(itertools.product(COLOURS, SHAPES))
        for chinese in (False, True)
    ]
    if UNSEEN & {scene for scene, _ in scenes}:
        raise ValueError("A preview prompt is among the scenes.")
    return scenes


def caption(scene: Scene, *, chinese: bool) -> str:
    if chinese:
        return "一个" + "".join(CHINESE[word] for word in scene) + "移动，白色风格"
    return "a {} {} moving {} in paper style".format(*scene)


def draw(scene: Scene) -> NDArray[np.uint8]:
    """Return one antialiased clip as (frames, height, width, 3).

    Every shape has one size and passes through the centre. From so few clips, a short finetune could not learn sharp
    outlines at every place. A circle is smaller than a square, since so small a model tells them apart by size first.
    """
    colour, shape, direction = scene
    dx, dy = DIRECTIONS[direction]
    along = 3.0 * (np.arange(FRAMES).reshape(-1, 1, 1) - FRAMES // 2)
    axis = np.arange(SIZE) - (SIZE - 1) / 2
    x, y = axis - dx * along, axis[:, None] - dy * along
    distance = {
        "circle": np.hypot(x, y) - 0.85 * RADIUS,
        "square": np.maximum(np.abs(x), np.abs(y)) - RADIUS,
        "triangle": np.maximum(0.87 * np.abs(x) - 0.5 * (y + 1.1 * RADIUS), y - 0.9 * RADIUS),
    }[shape]
    cover = np.clip(0.5 - distance, 0, 1)[..., None]
    picture = (1 - cover) * np.array(PAPER) + cover * np.array(COLOURS[colour])
    return np.asarray(np.rint(255 * picture), dtype=np.uint8)


def save(file: Path, clip: NDArray[np.uint8]) -> None:
    command = (
        f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s {SIZE}x{SIZE} -r {FPS} -i - "
        "-vf scale=out_color_matrix=bt709:flags=bicubic+accurate_rnd -pix_fmt yuv420p -c:v libx264 -crf 8 "
        "-colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -color_range tv -bitexact"
    )
    subprocess.run([*command.split(), file.resolve()], input=clip.tobytes(), check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    folder: Path = parser.parse_args().output
    folder.mkdir(parents=True, exist_ok=True)
    for scene, chinese in choose_scenes():
        stem = folder / "_".join(scene)
        save(stem.with_suffix(".mp4"), draw(scene))
        stem.with_suffix(".txt").write_text(caption(scene, chinese=chinese) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
