"""A miniature chat model, and how transformers and PEFT template, train and generate with it."""

import json
from pathlib import Path

import torch
from common import GOLDEN, normal, randomise, save_json, save_tensors
from peft import LoraConfig, get_peft_model
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

Conversation = list[dict[str, str]]

MODEL = GOLDEN / "text_model"
FOLDER = GOLDEN / "text_training"
STEPS, LEARNING_RATE = 8, 2e-3
# The forms of ChatML templates, of Llama 3's, and of Llama 3.1's.
CHATML = (
    "{% if messages[0].role != 'system' %}{{ '<|im_start|>system\\nBe brief.<|im_end|>\\n' }}{% endif %}"
    "{% for turn in messages %}{{ '<|im_start|>' + turn.role + '\\n' + turn.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
LLAMA_TURNS = (
    "{% for turn in turns %}{{ '<|start_header_id|>' + turn.role + '<|end_header_id|>\\n\\n' }}"
    "{{ turn.content | trim }}<|eot_id|>{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|start_header_id|>assistant<|end_header_id|>\\n\\n' }}{% endif %}"
)
TEMPLATES = [
    CHATML,
    CHATML.replace("Be brief.", "It\\'s 1 + 1:\\nput it in \\\\boxed{}."),
    "{% set system_message = 'Be kind.' %}" + CHATML.replace("Be brief.", "' + system_message + '"),
    "{% set turns = messages %}" + LLAMA_TURNS,
    "{% set own = messages[0].role == 'system' %}{% set turns = messages[1:] if own else messages %}"
    "{{ '<|start_header_id|>system<|end_header_id|>\\n\\nCutting Knowledge Date: December 2023\\n' }}"
    "{{ 'Today Date: 26 Jul 2024\\n\\n' }}{{ messages[0].content | trim if own else '' }}<|eot_id|>" + LLAMA_TURNS,
]


def conversation(*texts: str, system: str = "") -> Conversation:
    """Let a user and the assistant take turns."""
    turns = [{"role": "assistant" if index % 2 else "user", "content": text} for index, text in enumerate(texts)]
    return [{"role": "system", "content": system}, *turns] if system else turns


CONVERSATIONS = [
    conversation("Which circle?", "The red circle moving left."),
    conversation("狐狸在哪里?", "在雪地里 \U0001f98a", "And the kite?", "Up."),
    conversation("Count.", "1 2 3 4 5 6 7 8 9 10 11 12", system="Use digits."),
    conversation("A blue square moving up, and a green one moving down: which is higher?", "Blue."),
    conversation("Hello", "Hello again"),
]


def write_conversations(file: Path, conversations: list[Conversation]) -> None:
    """Write chat JSONL."""
    file.parent.mkdir(parents=True, exist_ok=True)
    lines = (json.dumps({"messages": turns}, ensure_ascii=False) + "\n" for turns in conversations)
    file.write_text("".join(lines), encoding="utf-8")


def labelled(tokenizer: PreTrainedTokenizerBase, conversations: list[Conversation]) -> dict[str, torch.Tensor]:
    """Make one padded ChatML batch, with labels on each reply and its end."""
    rows = [tokenizer.apply_chat_template(turns) for turns in conversations]
    ids = torch.zeros(len(rows), max(map(len, rows)), dtype=torch.long)
    labels = torch.full_like(ids, -100)
    for row, turns in enumerate(conversations):
        ids[row, : len(rows[row])] = torch.tensor(rows[row])
        for index in (index for index, turn in enumerate(turns) if turn["role"] == "assistant"):
            first = len(tokenizer.apply_chat_template(turns[:index], add_generation_prompt=True))
            end = len(tokenizer.apply_chat_template(turns[: index + 1])) - 1
            labels[row, first:end] = ids[row, first:end]
    return {"input_ids": ids, "labels": labels}


def follow(model: PreTrainedModel, batch: dict[str, torch.Tensor], steps: int, rate: float) -> dict[str, list[float]]:
    """Take AdamW steps on the same batch, with Danlu's default clipping and decay."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=rate, weight_decay=0.01)
    record: dict[str, list[float]] = {"loss": [], "grad_norm": [], "accuracy": []}
    targets = batch["labels"][:, 1:]
    for _ in range(steps):
        result = model(**batch)
        torch.autograd.backward(result.loss)
        record["loss"].append(result.loss.item())
        record["grad_norm"].append(float(torch.nn.utils.clip_grad_norm_(weights, 1.0)))
        record["accuracy"].append(float((result.logits[:, :-1].argmax(2) == targets).sum() / (targets >= 0).sum()))
        optimizer.step()
        optimizer.zero_grad()
    return record


def reply(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompt: str, most: int) -> str:
    """Generate greedily."""
    ids = tokenizer.apply_chat_template(conversation(prompt), add_generation_prompt=True, return_tensors="pt")
    written = model.generate(input_ids=ids, attention_mask=torch.ones_like(ids), max_new_tokens=most, do_sample=False)
    return str(tokenizer.decode(written[0, ids.shape[1] :], skip_special_tokens=True))


def write_model() -> None:
    """Write a Qwen2 with tied embeddings."""
    tokenizer = AutoTokenizer.from_pretrained(GOLDEN / "text" / "qwen2")
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|im_start|>"], "eos_token": "<|im_end|>"})
    tokenizer.chat_template = CHATML
    tokenizer.save_pretrained(MODEL)
    for name in ("vocab.json", "merges.txt", "added_tokens.json", "special_tokens_map.json"):
        (MODEL / name).unlink(missing_ok=True)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
    config = AutoConfig.for_model(
        "qwen2", vocab_size=len(tokenizer), num_hidden_layers=2, tie_word_embeddings=True, **sizes
    )
    config.eos_token_id = tokenizer.eos_token_id
    model = AutoModelForCausalLM.from_config(config)
    randomise(model)
    model.save_pretrained(MODEL)


def write_text_model() -> None:
    """Write the model, a dataset, a PEFT adapter whose alpha differs from its rank, and the results."""
    write_model()
    write_conversations(FOLDER / "chats.jsonl", CONVERSATIONS)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    batch = labelled(tokenizer, CONVERSATIONS)
    results: dict[str, object] = {"prompt": "Which circle?"}

    full = AutoModelForCausalLM.from_pretrained(MODEL)
    document = tokenizer("a red circle moving left, and then the red square" + tokenizer.eos_token, return_tensors="pt")
    results["document_loss"] = full(document.input_ids, labels=document.input_ids).loss.item()
    results["full"] = follow(full, batch, STEPS, LEARNING_RATE)

    settings = LoraConfig(r=4, lora_alpha=12, target_modules="all-linear", task_type="CAUSAL_LM")
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(MODEL), settings)
    initial = {}
    for name, weight in adapted.named_parameters():
        if weight.requires_grad:
            initial[name.replace(".default", "")] = weight.data.copy_(0.1 * normal(name, *weight.shape))
    save_tensors(FOLDER / "adapter" / "adapter_model.safetensors", initial)
    save_json(FOLDER / "adapter" / "adapter_config.json", {"peft_type": "LORA", "r": 4, "lora_alpha": 12})
    results["first_reply"] = reply(adapted, tokenizer, "Which circle?", 12)
    results["lora"] = follow(adapted, batch, STEPS, LEARNING_RATE)
    results["last_reply"] = reply(adapted, tokenizer, "Which circle?", 12)
    merged = adapted.merge_and_unload().state_dict()
    save_tensors(FOLDER / "merged.safetensors", {name: merged[name] for name in merged if "layers.1.mlp" in name})

    awkward = [*CONVERSATIONS[1:3], conversation(" spaced\n", "\nout ", "next", system=" so ")]
    results["templates"] = [
        {
            "source": source,
            "turns": turns,
            "text": tokenizer.apply_chat_template(
                turns, chat_template=source, tokenize=False, add_generation_prompt=turns[-1]["role"] == "user"
            ),
        }
        for source in TEMPLATES
        for turns in awkward
    ]
    save_json(FOLDER / "results.json", results)
