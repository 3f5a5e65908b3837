"""`npuport generate`: streams text from a model that runs in the engine."""

import argparse
import importlib.util
import os
from typing import Any

from npuport.cli.options import positive
from npuport.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a transformers model's name or folder")
    parser.add_argument("prompt", metavar="PROMPT", nargs="?", default="Who are you?")
    parser.add_argument("--max-new-tokens", type=positive, default=128, metavar="N")
    parser.add_argument("--device", choices=["cpu", "npu"], help="default: npu, if there is one")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="float32")
    parser.add_argument(
        "--temperature", type=float, default=0, help="default: 0, always the likeliest token"
    )
    parser.add_argument("--raw", action="store_true", help="do not apply the chat template")


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("transformers") is None:
        raise UsageError("generating needs transformers: pip install transformers")
    if not args.temperature >= 0:
        raise UsageError("the temperature cannot be below 0")
    import torch
    from transformers import TextStreamer

    from npuport.engine import accelerate, setup_model_parallel
    from npuport.engine.parallel import has_npu

    if args.device == "npu" and not has_npu():
        raise UsageError("there is no NPU here: put `npuport run` before the command")
    device = args.device or ("npu" if has_npu() else "cpu")
    tokenizer, model = _load(args.model, args.dtype)
    setup_model_parallel()
    model = accelerate(model.to(device), reserve=args.max_new_tokens)

    if tokenizer.chat_template and not args.raw:
        chat = [{"role": "user", "content": args.prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(args.prompt, return_tensors="pt")
    if inputs["input_ids"].numel() == 0:
        raise UsageError("the prompt is empty")
    speaks = os.environ.get("RANK", "0") == "0"
    streamer = TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
    sampling = {"temperature": args.temperature} if args.temperature else {}
    model.generate(
        inputs["input_ids"].to(device),
        attention_mask=inputs["attention_mask"].to(device),
        max_new_tokens=args.max_new_tokens,
        do_sample=bool(sampling),
        streamer=streamer if speaks else None,
        **sampling,
    )
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return 0


def _load(name: str, dtype: str) -> tuple[Any, Any]:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    try:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
        return AutoTokenizer.from_pretrained(name, trust_remote_code=False), model
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot load {name}: {str(error).splitlines()[0]}") from None
