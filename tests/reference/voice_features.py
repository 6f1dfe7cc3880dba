"""Writes what CosyVoice's extractors make of sounds.

With no arguments: the miniature ONNX networks, and the golden features of a synthetic sound.
With OUTPUT RECORDING...: the features of those recordings, for DANLU_VOICE_FEATURES.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import soundfile
import torch
import whisper
from matcha.utils import audio
from onnx.numpy_helper import from_array
from safetensors.torch import save_file
from torchaudio.compliance import kaldi
from torchaudio.transforms import Resample

GOLDEN = Path(__file__).parent.parent / "golden" / "cosyvoice"
CODES = 64
SPEAKER_WIDTH = 24
# Rate, FFT size and hop.
MELS = {1: (22050, 1024, 256), 2: (24000, 1920, 480)}


def write_network(path: Path, text: str, **weights: np.ndarray) -> None:
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + text)
    model.graph.initializer.extend(from_array(value.astype(np.float32), name) for name, value in weights.items())
    onnx.checker.check_model(model)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)


def write_networks(version: int) -> None:
    """Networks with the released ones' inputs, outputs and rates, and nothing else in common with them."""
    random = np.random.default_rng(version)
    write_network(
        GOLDEN / f"v{version}" / f"speech_tokenizer_v{version}.onnx",
        f"""tokenizer (float[1, 128, T] feats, int32[1] feats_length) => (int64[1, N] indices) {{
            start = Constant <value = int32[1] {{0}}> ()
            axis = Constant <value = int32[1] {{2}}> ()
            heard = Slice(feats, start, feats_length, axis)
            narrow = Conv <strides = [{2 * version}], pads = [1, 1]> (heard, first)
            waves = Sin(narrow)
            scores = Conv(waves, second)
            indices = ArgMax <axis = 1, keepdims = 0> (scores)
        }}""",
        first=random.normal(size=(8, 128, 3)) / 8,
        second=random.normal(size=(CODES, 8, 1)),
    )
    write_network(
        GOLDEN / f"v{version}" / "campplus.onnx",
        f"""speaker (float[B, T, 80] input) => (float[B, {SPEAKER_WIDTH}] output) {{
            mixed = MatMul(input, weight)
            waves = Cos(mixed)
            output = ReduceMean <axes = [1], keepdims = 0> (waves)
        }}""",
        weight=random.normal(size=(80, SPEAKER_WIDTH)) / 30,
    )


def run_network(path: Path, *inputs: np.ndarray) -> torch.Tensor:
    session = onnxruntime.InferenceSession(path)
    names = [each.name for each in session.get_inputs()]
    return torch.from_numpy(session.run(None, dict(zip(names, inputs, strict=True)))[0]).flatten()


def features(samples: torch.Tensor, rate: int) -> dict[str, torch.Tensor]:
    heard = Resample(rate, 16000)(samples)
    fbank = kaldi.fbank(heard[None], num_mel_bins=80, dither=0, sample_frequency=16000)
    fbank -= fbank.mean(0)
    log_mel = whisper.log_mel_spectrogram(heard, n_mels=128)
    found = {"samples": samples, "rate": torch.tensor(rate), "heard": heard, "fbank": fbank, "whisper": log_mel}
    for version, (mel_rate, size, hop) in MELS.items():
        folder = GOLDEN / f"v{version}"
        speech = Resample(rate, mel_rate)(samples)
        speech = speech / speech.abs().max().clamp_min(1)
        if version == 2:
            speech = torch.nn.functional.pad(speech, (0, -len(speech) % 960))
        audio.mel_basis.clear()  # It is cached by the highest frequency alone.
        found[f"v{version}.mel"] = audio.mel_spectrogram(speech[None], size, 80, mel_rate, hop, size, 0, 8000)[0].T
        found[f"v{version}.speaker"] = run_network(folder / "campplus.onnx", fbank[None].numpy())
        found[f"v{version}.speech_tokens"] = run_network(
            folder / f"speech_tokenizer_v{version}.onnx", log_mel[None].numpy(), np.int32([log_mel.shape[1]])
        )
    return found


def synthetic(rate: int, seconds: float) -> torch.Tensor:
    """A rising buzz over noise and an offset. It clips, so that resampling overshoots, and ends in silence."""
    time = torch.arange(int(rate * seconds)) / rate
    buzz = sum(torch.sin(2 * torch.pi * k * (140 * time + 150 * time**2)) / k for k in range(1, 20))
    noise = torch.randn(len(time), generator=torch.Generator().manual_seed(rate))
    return (buzz * 2 * time / seconds + 0.02 * noise + 0.01).clamp(-1, 1) * (time < 0.8 * seconds)


def main() -> None:
    if len(sys.argv) > 1:
        output = Path(sys.argv[1])
        read = (soundfile.read(path, dtype="float32", always_2d=True) for path in sys.argv[2:])
        sounds = [(torch.from_numpy(samples).mean(1), rate) for samples, rate in read]
    else:
        output = GOLDEN / "features.safetensors"
        sounds = [(synthetic(44100, 0.33), 44100), (synthetic(16000, 0.21), 16000)]
        for version in MELS:
            write_networks(version)
    save_file(
        {
            f"{index}.{name}": value.contiguous().clone()
            for index, sound in enumerate(sounds)
            for name, value in features(*sound).items()
        },
        output,
    )


if __name__ == "__main__":
    main()
