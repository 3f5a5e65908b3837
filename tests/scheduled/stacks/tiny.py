"""Writes a tiny Qwen2 and a few chats to the current folder."""

import json
from pathlib import Path

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import Qwen2Config, Qwen2ForCausalLM, Qwen2Tokenizer

TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

letters = {letter: number for number, letter in enumerate(sorted(ByteLevel.alphabet()))}
tokenizer = Qwen2Tokenizer(vocab=letters, merges=[], eos_token="<|im_end|>", chat_template=TEMPLATE)
tokenizer.add_special_tokens({"additional_special_tokens": ["<|im_start|>"]})
tokenizer.save_pretrained("model")

torch.manual_seed(0)
sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2}
heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
config = Qwen2Config(
    vocab_size=len(tokenizer), eos_token_id=tokenizer.eos_token_id, **sizes, **heads
)
Qwen2ForCausalLM(config).save_pretrained("model")

chats = [
    {"instruction": f"Count from {n}.", "input": "", "output": "one two three"} for n in range(8)
]
Path("chats.json").write_text(json.dumps(chats))
Path("dataset_info.json").write_text(json.dumps({"chats": {"file_name": "chats.json"}}))
