"""Compare Whisper with transformers' on a folder of short recordings: mel features, language, greedy tokens, time."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from torch import Tensor
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer

RATE = 16000
MEL_TOLERANCE = 1e-4


def read_sound(file: Path) -> Tensor:
    """Decode the first 30 seconds as OpenAI's loader does."""
    command = ["ffmpeg", "-v", "error", "-i", str(file), "-t", "30", "-f", "s16le", "-ac", "1", "-ar", str(RATE), "-"]
    data = subprocess.run(command, capture_output=True, check=True).stdout
    return torch.frombuffer(bytearray(data), dtype=torch.int16).float() / 32768


class Reference:
    """A model as transformers runs it."""

    def __init__(self, name: str, device: str = "cpu", attention: str = "sdpa") -> None:
        patterns = ["*.json", "merges.txt", "model.safetensors"]
        self.folder = name if Path(name).is_dir() else snapshot_download(name, allow_patterns=patterns)
        kind = torch.float32 if device == "cpu" else torch.float16
        self.model = WhisperForConditionalGeneration.from_pretrained(
            self.folder, dtype=kind, attn_implementation=attention
        ).to(device)
        self.extractor = WhisperFeatureExtractor.from_pretrained(self.folder)
        self.tokenizer = WhisperTokenizer.from_pretrained(self.folder)

    def mel(self, recordings: list[Tensor]) -> Tensor:
        sounds = [samples.numpy() for samples in recordings]
        return self.extractor(sounds, sampling_rate=RATE, return_tensors="pt").input_features

    def language(self, samples: Tensor) -> str:
        token = self.model.detect_language(self.mel([samples]).to(self.model.device, self.model.dtype))
        return self.tokenizer.convert_ids_to_tokens(token.item()).strip("<|>")

    def greedy(self, recordings: list[Tensor], language: str) -> list[list[int]]:
        mel = self.mel(recordings).to(self.model.device, self.model.dtype)
        rows = self.model.generate(mel, language=language, task="transcribe", do_sample=False, num_beams=1).tolist()
        return [[token for token in row if token < self.tokenizer.eos_token_id] for row in rows]


def run_reference(reference: Reference, recordings: list[Tensor], languages: list[str], batch: int) -> dict:
    """Time what bench-whisper times: from the samples and the language to the tokens."""
    tokens = {}
    start, cpu_start = time.perf_counter(), time.process_time()
    for language in set(languages):
        own = [samples for samples, heard in zip(recordings, languages, strict=True) if heard == language]
        batches = (own[first : first + batch] for first in range(0, len(own), batch))
        tokens[language] = [row for each in batches for row in reference.greedy(each, language)]
    return {"tokens": tokens, "seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu_start}


@torch.inference_mode()
def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="build/bin/bench-whisper")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    reference = Reference(options.model, options.device)
    files = sorted(file for file in options.folder.iterdir() if file.suffix in {".wav", ".flac", ".mp3"})
    recordings = [read_sound(file) for file in files]
    languages = [reference.language(samples) for samples in recordings]
    inputs = {f"samples.{index}": samples for index, samples in enumerate(recordings)}
    inputs |= {f"mel.{index}": reference.mel([samples])[0].contiguous() for index, samples in enumerate(recordings)}

    passed = True
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
        save_file(inputs, file.name)
        for batch in options.batches:
            theirs = run_reference(reference, recordings, languages, batch)
            command = [options.program, reference.folder, file.name, str(options.threads), str(batch), options.device]
            ours = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            same = ours["languages"] == languages and ours["tokens"] == theirs["tokens"]
            passed &= same and ours["mel_error"] < MEL_TOLERANCE
            count = sum(len(row) for rows in theirs["tokens"].values() for row in rows)
            print(f"batch {batch}: {len(files)} recordings, {count} tokens, {'equal' if same else 'DIFFERENT'}")
            print(f"  largest error of the mel features: {ours['mel_error']:.1e}")
            for clock in ("seconds", "cpu_seconds"):
                ratio = theirs[clock] / ours[clock]
                print(f"  {clock}: Danlu {ours[clock]:.2f}, transformers {theirs[clock]:.2f}, ratio {ratio:.2f}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
