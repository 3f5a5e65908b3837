"""Completes text with a shrunk Llama 2, through `Llama.build`. Start it with torchrun."""

import json
from pathlib import Path

import sentencepiece
import torch
from llama import Llama

folder = Path("tiny")
folder.mkdir()
sentencepiece.SentencePieceTrainer.train(
    input="README.md", model_prefix="tiny/tokenizer", vocab_size=300, num_threads=1, minloglevel=2
)
sizes = {"dim": 64, "n_layers": 2, "n_heads": 4, "n_kv_heads": 2, "multiple_of": 32}
(folder / "params.json").write_text(json.dumps(sizes))
torch.save({}, folder / "consolidated.00.pth")

llama = Llama.build("tiny", "tiny/tokenizer.model", max_seq_len=32, max_batch_size=2)
for weight in llama.model.parameters():
    if weight.dim() > 1:
        torch.nn.init.normal_(weight, std=0.1)
print(llama.text_completion(["The model is", "To download"], max_gen_len=6, logprobs=True))
