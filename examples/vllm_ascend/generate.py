"""Generates from a small random model with vllm-ascend, and checks each token against the CPU.

npuport run --memory 2G python generate.py qwen3_moe --ranks 2
"""

import argparse
import os
import tempfile

import torch
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

PROMPTS = [[3, 141, 59, 26, 5], [35, 89, 79, 32, 38, 46, 26, 43, 38, 32, 79], [50, 28]]
NEW_TOKENS = 8
# The NPU computes in bfloat16, so it may choose a token whose logit is this close to the best.
NEAR_TIE = 0.05

SIZES = {
    "vocab_size": 256,
    "hidden_size": 256,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 128,
    "initializer_range": 0.05,
}
EXPERTS = {"moe_intermediate_size": 128, "num_experts_per_tok": 2}
FAMILIES = {
    "qwen3": {"num_key_value_heads": 2, "head_dim": 128},
    "qwen3_moe": {"num_key_value_heads": 2, "head_dim": 128, "num_experts": 4, **EXPERTS},
    # The chip's attention takes only DeepSeek's own sizes of heads, which are the defaults.
    "deepseek_v3": {
        "num_key_value_heads": 4,
        "q_lora_rank": 128,
        "first_k_dense_replace": 1,
        "n_routed_experts": 8,
        "n_group": 2,
        "topk_group": 1,
        "topk_method": "noaux_tc",
        "scoring_func": "sigmoid",
        **EXPERTS,
    },
}


def generate(folder: str, ranks: int, eager: bool, batch: int | None) -> list[list[int]]:
    # Without these, vllm asks the network for this host's address and sends usage statistics.
    os.environ.update(VLLM_HOST_IP="127.0.0.1", GLOO_SOCKET_IFNAME="lo", VLLM_NO_USAGE_STATS="1")
    from vllm import LLM, SamplingParams

    engine = LLM(
        folder,
        skip_tokenizer_init=True,
        tensor_parallel_size=ranks,
        enforce_eager=eager,
        max_num_batched_tokens=batch,
        max_num_seqs=batch and len(PROMPTS) + 1,
        additional_config={"enable_cpu_binding": False},
    )
    greedy = SamplingParams(temperature=0, max_tokens=NEW_TOKENS, ignore_eos=True)
    outputs = engine.generate([{"prompt_token_ids": prompt} for prompt in PROMPTS], greedy)
    return [list(output.outputs[0].token_ids) for output in outputs]


@torch.no_grad()
def shortfalls(model: PreTrainedModel, prompt: list[int], tokens: list[int]) -> torch.Tensor:
    """By how much each token's logit falls short of the best, on the CPU in float32."""
    logits = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1]
    return logits.amax(-1) - logits[range(len(tokens)), tokens]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("family", choices=FAMILIES)
    parser.add_argument("--ranks", type=int, choices=(1, 2), default=1)
    parser.add_argument("--eager", action="store_true", help="neither compile nor capture graphs")
    parser.add_argument(
        "--batch", type=int, metavar="TOKENS", help="the largest batch; a small one warms up sooner"
    )
    args = parser.parse_args()

    torch.manual_seed(0)
    config = AutoConfig.for_model(args.family, **SIZES, **FAMILIES[args.family])
    model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        answers = generate(folder, args.ranks, args.eager, args.batch)

    model.float()
    short = torch.cat([shortfalls(model, *pair) for pair in zip(PROMPTS, answers, strict=True)])
    print(*answers, sep="\n")
    print(f"{(short == 0).sum()} of {len(short)} tokens are the CPU's.", end=" ")
    print(f"The furthest is {short.max():.3f} below its choice in logit.")
    if short.max() > NEAR_TIE:
        raise SystemExit("That is no near tie.")


if __name__ == "__main__":
    main()
