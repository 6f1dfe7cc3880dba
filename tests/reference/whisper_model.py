"""Whisper: a random miniature with 128 mel bins, and what the released whisper-tiny makes of a synthesised sentence."""

import shutil
import subprocess

import torch
from check_whisper import RATE, Reference, read_sound
from common import GOLDEN, randomise, save_json, save_tensors
from tokenizers import Tokenizer, models, pre_tokenizers
from torch import Tensor
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration
from transformers.models.whisper.generation_whisper import _dynamic_time_warping, _median_filter

FOLDER = GOLDEN / "whisper"
SENTENCE = "The weather is good today. We can walk to the river."
# The order is large-v3's, whose extra language moves every later token.
CONTROLS = "endoftext startoftranscript en zh yue translate transcribe startoflm startofprev nospeech notimestamps"


def speech() -> Tensor:
    """Speak the sentence once, since another release of eSpeak NG would give other samples."""
    file = FOLDER / "speech.flac"
    if not file.exists():
        FOLDER.mkdir(exist_ok=True)
        sound = subprocess.run(["espeak-ng", "-v", "en-us", "--stdout", SENTENCE], capture_output=True, check=True)
        encode = ["ffmpeg", "-v", "error", "-i", "-", "-ar", str(RATE), "-bitexact", str(file)]
        subprocess.run(encode, input=sound.stdout, check=True)
    return read_sound(file)


def miniature(samples: Tensor) -> dict[str, Tensor]:
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: index for index, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens([f"<|{name}|>" for name in CONTROLS.split()])
    config = WhisperConfig(
        vocab_size=tokenizer.get_vocab_size(),
        num_mel_bins=128,
        d_model=16,
        encoder_layers=3,
        decoder_layers=2,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=40,
        decoder_ffn_dim=24,
        max_target_positions=64,
        pad_token_id=256,
        bos_token_id=256,
        eos_token_id=256,
        decoder_start_token_id=257,
        begin_suppress_tokens=None,
    )
    model = WhisperForConditionalGeneration(config).eval()
    randomise(model)
    model.half().save_pretrained(FOLDER / "model")
    (FOLDER / "model" / "generation_config.json").write_text('{"is_multilingual": true}\n')
    tokenizer.save(str(FOLDER / "model" / "tokenizer.json"), pretty=False)

    mel = WhisperFeatureExtractor(128)(samples.numpy(), sampling_rate=RATE, return_tensors="pt").input_features
    tokens = torch.tensor([[257, 259, 262, 266, 17, 200, 3, 99]])
    logits = model.float()(mel, decoder_input_ids=tokens).logits
    return {"mel128": mel[0, :, :400:9], "tokens": tokens, "logits": logits[0, 3:]}


def token_times(reference: Reference, samples: Tensor, text: list[int]) -> list[float]:
    """Follow OpenAI's word timestamps, with the attention, the filter and the warping of transformers."""
    names = ["<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>"]
    tokens = torch.tensor([reference.tokenizer.convert_tokens_to_ids(names) + text])
    mel = reference.mel([samples])
    layers = reference.model(mel, decoder_input_ids=tokens, output_attentions=True).cross_attentions
    heads = torch.stack([layers[layer][0, head] for layer, head in reference.model.generation_config.alignment_heads])
    weights = heads[..., : round(len(samples) / RATE * 50)]
    weights = weights / weights.sum(-1, keepdim=True)
    weights = (weights - weights.mean(1, keepdim=True)) / weights.std(1, keepdim=True, unbiased=False)
    rows, columns = _dynamic_time_warping(-_median_filter(weights, 7).mean(0)[len(names) - 1 :].double().numpy())
    return [int(columns[rows == row][0]) / 50 for row in range(len(text) + 1)]


@torch.no_grad()
def write_fixed_whisper() -> None:
    """Write the miniature with a decoder whose positions decide its tokens, so that it hears one text in any speech."""
    model = WhisperForConditionalGeneration.from_pretrained(FOLDER / "model").float()
    tokenizer = Tokenizer.from_file(str(FOLDER / "model" / "tokenizer.json"))
    names = ("en", "transcribe", "notimestamps", "endoftext")
    *prefix, end = (tokenizer.token_to_id(f"<|{name}|>") for name in names)
    chain = torch.tensor([*prefix, *tokenizer.encode("the fox. the kite.").ids, end])
    used, places = chain.unique(return_inverse=True)
    decoder = model.model.decoder
    axes = torch.eye(model.config.d_model)
    decoder.embed_tokens.weight.zero_()[used] = 4 * axes[: len(used)]
    decoder.embed_positions.weight[:] = 1000 * axes[places[-1]]
    decoder.embed_positions.weight[: len(chain)] = 1000 * axes[places]
    decoder.layer_norm.reset_parameters()
    model.half().save_pretrained(FOLDER / "fixed")
    for name in ("tokenizer.json", "generation_config.json"):
        shutil.copy(FOLDER / "model" / name, FOLDER / "fixed")


@torch.no_grad()
def write_whisper() -> None:
    samples = speech()
    tiny = Reference("openai/whisper-tiny", attention="eager")
    save_tensors(FOLDER / "results.safetensors", miniature(samples) | {"mel80": tiny.mel([samples])[0, :, :400:9]})
    whole, start = tiny.greedy([samples, samples[: RATE * 3 // 2]], "en")
    results = {"language": tiny.language(samples), "tokens": whole, "start_tokens": start}
    results["times"] = token_times(tiny, samples, whole)
    results["prompt"] = tiny.tokenizer.get_prompt_ids("以下是普通话的句子。").tolist()
    save_json(FOLDER / "tiny.json", results)
    write_fixed_whisper()
