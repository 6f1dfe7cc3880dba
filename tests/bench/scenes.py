"""Compares Danlu's scene detection with PySceneDetect's on real shots that are joined and compressed again.

Each video in SHOTS must be one shot. docs/contributing/preparing.md has the commands.
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

FPS = 25
TOLERANCE = 2
PEERS = {
    "content": ["ContentDetector"],
    "adaptive": ["AdaptiveDetector"],
    "adaptive+threshold": ["AdaptiveDetector", "ThresholdDetector"],
    "histogram": ["HistogramDetector"],
    "hash": ["HashDetector"],
}


def read_shot(file, size):
    """Up to 16 seconds at the common rate, so a slower source repeats frames as it would in an edit."""
    width, height = size
    cover = f"fps={FPS},scale={width}:{height}:force_original_aspect_ratio=increase,crop={width}:{height}"
    raw = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    command = ["ffmpeg", "-v", "fatal", "-i", file, "-t", "16", "-vf", cover, *raw]
    return np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, height, width, 3)


def mix(first, second, share):
    return cv2.addWeighted(first, 1 - share, second, share, 0)


def with_whip_pan(frames, rng):
    """The camera swings by half of its view in under half a second, with motion blur."""
    height, width = frames[0].shape[:2]
    start, length = rng.randrange(len(frames) // 3, len(frames) // 2), rng.randint(6, 12)
    reach, direction = width // 3, rng.choice([1, -1])
    result, last = [], None
    for index, frame in enumerate(frames):
        phase = (1 - np.cos(np.pi * np.clip((index - start) / length, 0, 1))) / 2
        left = round(reach * (phase if direction > 0 else 1 - phase))
        view = frame[height // 6 : height - height // 6, left : left + width - reach]
        view = cv2.blur(view, (1 + abs(left - (left if last is None else last)) // 2, 1))
        result.append(cv2.resize(view, (width, height)))
        last = left
    return result


def with_flash(frames, rng):
    start, strength = rng.randrange(len(frames) // 3, len(frames) // 2), rng.uniform(0.5, 1)
    shape = rng.choice([[1], [1, 1], [1, 0.5, 0.2], [0.5, 1, 1, 0.4]])
    is_exposure = rng.random() < 0.5
    for index, level in enumerate(shape, start):
        if is_exposure:
            frames[index] = cv2.convertScaleAbs(frames[index], alpha=1 + 3 * strength * level, beta=30 * level)
        else:
            frames[index] = mix(frames[index], np.full_like(frames[index], 255), strength * level)
    return frames


def take(shot, rng):
    """Two to five seconds. A shot that is too short runs back and forth."""
    speed = 3 if rng.random() < 0.2 else 1
    start, period = rng.randrange(len(shot)), 2 * len(shot) - 2
    places = [(start + speed * index) % period for index in range(rng.randint(2 * FPS, 5 * FPS))]
    frames = [shot[min(place, period - place)] for place in places]
    if rng.random() < 0.25:
        frames = with_whip_pan(frames, rng)
    return with_flash(frames, rng) if rng.random() < 0.3 else frames


def make_video(file, shots, seconds, rng):
    """Returns each transition's kind, its first frame, and the first clean frame after it."""
    height, width = shots[0].shape[1:3]
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", str(FPS), "-i", "-"]
    # Key frames come at a fixed interval, so that they do not give the cuts away.
    codec = ["-preset", "veryfast", "-crf", str(rng.randint(23, 32)), "-sc_threshold", "0", "-g", "120"]
    command = ["ffmpeg", "-v", "error", "-y", *source, *codec, "-pix_fmt", "yuv420p", file]
    truth, written, current = [], 0, rng.randrange(len(shots))
    held = take(shots[current], rng)
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        while written + len(held) < seconds * FPS:
            current = rng.choice([index for index in range(len(shots)) if index != current])
            coming = take(shots[current], rng)
            kind = rng.choices(["cut", "fade", "dissolve"], [70, 15, 15])[0]
            length = 0 if kind == "cut" else min(rng.randint(6, 24), len(held) // 3, len(coming) // 3)
            clean, ending, opening = held[: len(held) - length], held[len(held) - length :], coming[:length]
            shares = [(index + 1) / (length + 1) for index in range(length)]
            between = [mix(*each) for each in zip(ending, opening, shares, strict=False)]
            if kind == "fade":
                blank = np.full_like(held[0], rng.choice([0, 0, 0, 255]))
                between = [mix(frame, blank, share) for frame, share in zip(ending, shares, strict=False)]
                between += [blank] * rng.randint(1, 8)
                between += [mix(blank, frame, share) for frame, share in zip(opening, shares, strict=False)]
            truth.append((kind, written + len(clean), written + len(clean) + len(between)))
            for frame in clean + between:
                encoder.stdin.write(frame.tobytes())
            written, held = truth[-1][2], coming[length:]
        for frame in held:
            encoder.stdin.write(frame.tobytes())
    return truth


def measured(command):
    """What it prints, its wall and CPU seconds, and its peak memory in MB."""
    # A child of this process would count this process's memory as its own.
    done = subprocess.run(["/usr/bin/time", "-f", "%e %U %S %M", *command], capture_output=True, text=True, check=True)
    wall, user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return json.loads(done.stdout), wall, user + system, kilobytes / 1024


def run_danlu(program, file):
    scenes, *costs = measured([program, file])
    return [(round(one[1] * FPS), round(other[0] * FPS)) for one, other in itertools.pairwise(scenes)], *costs


def run_peer(name, file):
    """With its defaults, and without the time of Python's start."""
    import scenedetect

    wall, cpu = time.perf_counter(), time.process_time()
    manager = scenedetect.SceneManager()
    for detector in PEERS[name]:
        manager.add_detector(getattr(scenedetect, detector)())
    manager.detect_scenes(scenedetect.open_video(str(file)))
    cuts = [start.frame_num for start, _ in manager.get_scene_list()[1:]]
    return [(cut, cut) for cut in cuts], time.perf_counter() - wall, time.process_time() - cpu


def score(tally, truth, found, is_verbose):
    """A hard cut must be met within two frames, and a fade or dissolve anywhere within it. Each counts once."""
    left = list(found)
    for kind, first, end in truth:
        if kind == "cut":
            hits = [each for each in left if max(abs(each[0] - first), abs(each[1] - first)) <= TOLERANCE]
        else:
            hits = [each for each in left if each[0] <= end + TOLERANCE and each[1] >= first - TOLERANCE]
        tally[kind][0] += bool(hits)
        tally[kind][1] += 1
        if hits:
            left.remove(hits[0])
        elif is_verbose:
            print("missed", kind, first, end, file=sys.stderr)
        tally["mixed"][0] += sum(not any(a <= frame < b for a, b in found) for frame in range(first, end))
        tally["mixed"][1] += end - first
    if is_verbose and left:
        print("made up", left, file=sys.stderr)
    tally["made up"][0] += len(left)
    tally["made up"][1] += len(found)


def compare(videos, arguments):
    print("| Detector | Hard cuts | Fades | Dissolves | Made up | Mixed frames left in scenes | Wall s | CPU s |")
    print("|---|---|---|---|---|---|---|---|")
    for name in ["Danlu", *arguments.peers]:
        tally = {key: [0, 0] for key in ("cut", "fade", "dissolve", "made up", "mixed")}
        wall = cpu = 0
        for file, truth in videos:
            found, *costs = run_danlu(arguments.program, file) if name == "Danlu" else run_peer(name, file)
            score(tally, truth, found, arguments.verbose and name == "Danlu")
            wall, cpu = wall + costs[0], cpu + costs[1]
        counts = " | ".join(f"{part} of {whole}" for part, whole in tally.values())
        print(f"| {name} | {counts} | {wall:.1f} | {cpu:.1f} |", flush=True)


def measure_growth(file, arguments):
    print("\n| Minutes | Wall s | CPU s | Peak MB |\n|---|---|---|---|")
    for minutes in (1, 10):
        longer = arguments.work / f"{minutes}-minutes.mp4"
        looped = ["-stream_loop", "-1", "-i", file, "-t", str(60 * minutes), "-c", "copy", longer]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *looped], check=True)
        _, wall, cpu, megabytes = run_danlu(arguments.program, longer)
        print(f"| {minutes} | {wall:.1f} | {cpu:.1f} | {megabytes:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shots", type=Path)
    parser.add_argument("work", type=Path, help="where the joined videos are kept")
    parser.add_argument("--program", default="build/bin/bench-scenes")
    parser.add_argument("--videos", type=int, default=4, help="of two minutes each")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, nargs=2, default=[640, 360])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--growth", action="store_true", help="also time 1 and 10 minutes")
    parser.add_argument("--verbose", action="store_true", help="name Danlu's mistakes")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    shots, videos = [], []
    for seed in range(arguments.seed, arguments.seed + arguments.videos):
        file = arguments.work / f"{arguments.shots.name}-{arguments.size[1]}p-{seed}.mp4"
        labels = file.with_suffix(".json")
        if not labels.exists():
            shots = shots or [read_shot(each, arguments.size) for each in sorted(arguments.shots.iterdir())]
            labels.write_text(json.dumps(make_video(file, shots, 120, random.Random(seed))))
        videos.append((file, json.loads(labels.read_text())))
    compare(videos, arguments)
    if arguments.growth:
        measure_growth(videos[0][0], arguments)


if __name__ == "__main__":
    main()
