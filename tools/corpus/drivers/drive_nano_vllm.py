"""Checks that nano-vllm gives transformers' tokens for a shrunk random Qwen3.

It goes through a paged KV cache, a shared prefix and captured graphs.
"""

import torch
from nanovllm import LLM, SamplingParams
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM

torch.manual_seed(0)
sizes = Qwen3Config(
    vocab_size=200,
    hidden_size=64,
    intermediate_size=96,
    num_hidden_layers=2,
    num_attention_heads=4,
    num_key_value_heads=2,
    head_dim=16,
    max_position_embeddings=512,
    initializer_range=0.2,
)
model = Qwen3ForCausalLM(sizes).eval()
model.half().save_pretrained("tiny")
words = Tokenizer(WordLevel({f"w{n}": n for n in range(200)}, unk_token="w0"))
PreTrainedTokenizerFast(tokenizer_object=words, eos_token="w0").save_pretrained("tiny")

long = torch.randint(1, 200, (270,)).tolist()
batches = [[long, [5, 80, 13], [44, 7]], [[*long[:260], 9, 9]]]
greedy = SamplingParams(temperature=1e-6, max_tokens=8, ignore_eos=True)
limits = {"max_model_len": 512, "max_num_batched_tokens": 512, "max_num_seqs": 8}
engine = LLM("tiny", gpu_memory_utilization=0.05, **limits)
answers = [answer for batch in batches for answer in engine.generate(batch, greedy, use_tqdm=False)]

model.float()
for prompt, answer in zip((p for batch in batches for p in batch), answers, strict=True):
    wanted = model.generate(torch.tensor([prompt]), max_new_tokens=8, do_sample=False)
    assert answer["token_ids"] == wanted[0, len(prompt) :].tolist(), (answer, wanted)
print([answer["token_ids"] for answer in answers])
