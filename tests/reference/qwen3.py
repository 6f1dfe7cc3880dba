"""A miniature Qwen3 with thinking and non-thinking replies, two blocks at a released width, and released shapes."""

import torch
from common import GOLDEN, generator, normal, randomise, save_json, save_tensors
from peft import LoraConfig, get_peft_model
from text_model import LEARNING_RATE, Conversation, conversation, follow, write_conversations
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase, Qwen3Config

FOLDER = GOLDEN / "qwen3"
MODEL = FOLDER / "model"
STEPS, PROMPT = 4, "Which circle?"
# For conversations in which the speakers take turns, this writes what Qwen3's own template does.
TEMPLATE = (
    "{% for turn in messages %}{{ '<|im_start|>' + turn.role + '\\n' }}{% if turn.role != 'assistant' %}"
    "{{ turn.content }}{% else %}{% set parts = turn.content.split('</think>') %}{% if loop.last %}"
    "{% set thought = turn.reasoning_content | default(parts[0].replace('<think>', '') if parts[1:] else '') %}"
    "{{ '<think>\\n' + thought.strip('\\n') + '\\n</think>\\n\\n' }}{% endif %}{{ parts[-1].lstrip('\\n') }}{% endif %}"
    "{{ '<|im_end|>\\n' }}{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}"
    "{% if enable_thinking is false %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}{% endif %}"
)
CONVERSATIONS = [
    conversation(PROMPT, "The red circle moving left."),
    conversation("狐狸在哪里?", "<think>\nSnow.\n</think>\n\n在雪地里", "And the kite?", "Up."),
    [*conversation("Count.", system="Use digits."), {"role": "assistant", "content": "1 2", "reasoning_content": "Go"}],
    conversation("Hello", "Hello again", "Which is higher?", "<think>\nUp is high.\n</think>\n\nBlue."),
    conversation("Green?", "No."),
]
# Width, feed-forward width, layers and heads. All have 8 key heads of 128.
RELEASED = {"0.6B": (1024, 3072, 28, 16), "4B": (2560, 9728, 36, 32), "8B": (4096, 12288, 36, 32)}


def released_config(size: str, **changes: int) -> Qwen3Config:
    """Describe a released model."""
    keys = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
    sizes = dict(zip(keys, RELEASED[size], strict=True)) | changes
    return Qwen3Config(num_key_value_heads=8, rope_theta=1e6, tie_word_embeddings=size != "8B", **sizes)


def labelled(tokenizer: PreTrainedTokenizerBase) -> dict[str, Tensor]:
    """Give each reply a row, with labels on all that follows the prompt from which the model would write it."""
    rows = []
    for turns in CONVERSATIONS:
        for index, turn in enumerate(turns):
            if turn["role"] == "assistant":
                thinks = "reasoning_content" in turn or "</think>" in turn["content"]
                prompt = prompt_ids(tokenizer, turns[:index], thinks)
                whole = tokenizer.apply_chat_template(turns[: index + 1])[:-1]
                rows.append((torch.tensor(whole), torch.tensor([-100] * len(prompt) + whole[len(prompt) :])))
    pad = torch.nn.utils.rnn.pad_sequence
    ids, labels = zip(*rows, strict=True)
    return {"input_ids": pad(ids, batch_first=True), "labels": pad(labels, batch_first=True, padding_value=-100)}


def prompt_ids(tokenizer: PreTrainedTokenizerBase, turns: Conversation, thinks: bool) -> list[int]:
    """Open a reply."""
    return tokenizer.apply_chat_template(turns, add_generation_prompt=True, enable_thinking=thinks)


def reply(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, thinks: bool) -> str:
    """Generate greedily."""
    ids = torch.tensor([prompt_ids(tokenizer, conversation(PROMPT), thinks)])
    written = model.generate(input_ids=ids, attention_mask=torch.ones_like(ids), max_new_tokens=12, do_sample=False)
    return str(tokenizer.decode(written[0, ids.shape[1] :], skip_special_tokens=True))


def write_miniature() -> None:
    """Write the model, whose heads are wider together than itself, and how it trains and replies."""
    tokenizer = AutoTokenizer.from_pretrained(GOLDEN / "text_model")
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(MODEL)
    for name in ("vocab.json", "merges.txt", "added_tokens.json", "special_tokens_map.json"):
        (MODEL / name).unlink(missing_ok=True)
    sizes = {"hidden_size": 24, "intermediate_size": 40, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = Qwen3Config(vocab_size=len(tokenizer), num_hidden_layers=2, head_dim=8, tie_word_embeddings=True, **sizes)
    config.eos_token_id = tokenizer.eos_token_id
    model = AutoModelForCausalLM.from_config(config)
    randomise(model)
    model.save_pretrained(MODEL)
    write_conversations(FOLDER / "chats.jsonl", CONVERSATIONS)

    batch = labelled(tokenizer)
    results: dict[str, object] = {"full": follow(model, batch, STEPS, LEARNING_RATE)}
    settings = LoraConfig(r=4, lora_alpha=12, target_modules="all-linear", task_type="CAUSAL_LM")
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL), settings)
    initial = {}
    for name, weight in adapted.named_parameters():
        if weight.requires_grad:
            initial[name.replace(".default", "")] = weight.data.copy_(0.1 * normal(name, *weight.shape))
    save_tensors(FOLDER / "adapter" / "adapter_model.safetensors", initial)
    save_json(FOLDER / "adapter" / "adapter_config.json", {"peft_type": "LORA", "r": 4, "lora_alpha": 12})
    results["lora"] = follow(adapted, batch, STEPS, LEARNING_RATE)
    results |= {"reply": reply(adapted, tokenizer, thinks=False), "reasoning": reply(adapted, tokenizer, thinks=True)}
    save_json(FOLDER / "results.json", results)


@torch.no_grad()
def write_wide_blocks() -> None:
    """Write hidden states of Qwen3-4B's first two blocks. Each weight's seed is a checksum of its name."""
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(released_config("4B", num_hidden_layers=2, vocab_size=64))
    model.model.rotary_emb = type(model.model.rotary_emb)(model.config)
    weights = {}
    for name, weight in model.named_parameters():
        seed = sum(place * byte for place, byte in enumerate(name.encode(), 1))
        values = torch.randn(weight.shape, generator=torch.Generator().manual_seed(seed))
        weights[name] = 1 + 0.2 * values if weight.dim() == 1 else values.div_(weight.shape[1] ** 0.5)
    model.load_state_dict(weights, strict=False, assign=True)
    model.model.norm = torch.nn.Identity()
    ids = torch.randint(64, (1, 12), generator=generator("ids"))
    states = torch.stack(model.model(ids, output_hidden_states=True).hidden_states, 2)
    save_tensors(FOLDER / "wide.safetensors", {"ids": ids, "states": states[..., ::16]})


def write_shapes() -> None:
    """Write each size's count of parameters, and the shapes of all but its later blocks."""
    lists = {}
    for size in RELEASED:
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(released_config(size))
        first = {key: list(w.shape) for key, w in model.named_parameters() if ".layers." not in key or ".0." in key}
        lists[f"Qwen/Qwen3-{size}"] = {"parameters": model.num_parameters(), "shapes": first}
    save_json(FOLDER / "released.json", lists)


def write_qwen3() -> None:
    """Write all of them."""
    write_miniature()
    write_wide_blocks()
    write_shapes()
