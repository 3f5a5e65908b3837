"""`npuport generate`: streams text from a model that runs in the engine."""

import argparse
import contextlib
import importlib.util
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from npuport.cli.options import positive
from npuport.errors import UsageError
from npuport.language import tr


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=tr("a transformers model's name or folder"))
    parser.add_argument("prompt", metavar="PROMPT", nargs="?")
    parser.add_argument(
        "--prompts", type=Path, metavar="FILE", help=tr("a UTF-8 file with a prompt on each line")
    )
    parser.add_argument("--max-new-tokens", type=positive, default=128, metavar="N")
    parser.add_argument(
        "--device", choices=["cpu", "npu"], help=tr("default: npu, if there is one")
    )
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"], default="float32")
    parser.add_argument(
        "--temperature",
        type=float,
        metavar="T",
        help=tr("sample; 0 always takes the likeliest token"),
    )
    parser.add_argument(
        "--top-k", type=positive, metavar="K", help=tr("sample the K likeliest tokens")
    )
    parser.add_argument(
        "--top-p", type=float, metavar="P", help=tr("sample the likeliest tokens that add up to P")
    )
    parser.add_argument(
        "--repetition-penalty", type=float, metavar="R", help=tr("above 1, discourages repeats")
    )
    parser.add_argument("--seed", type=int, metavar="N", help=tr("make the sampling repeatable"))
    parser.add_argument("--raw", action="store_true", help=tr("do not apply the chat template"))
    parser.add_argument(
        "--trust-remote-code",
        action="store_true",
        help=tr("run the Python that comes with the model"),
    )


def run(args: argparse.Namespace) -> int:
    if importlib.util.find_spec("transformers") is None:
        raise UsageError(tr("generating needs transformers: pip install transformers"))
    sampling, prompts = _sampling(args), _prompts(args)
    import torch
    from transformers import TextStreamer

    from npuport.engine import load_tokenizer, setup_model_parallel
    from npuport.engine.parallel import has_npu

    if args.device == "npu" and not has_npu():
        raise UsageError(tr("there is no NPU here: put `npuport run` before the command"))
    device = args.device or ("npu" if has_npu() else "cpu")
    with _loading(args):
        tokenizer = load_tokenizer(args.model, trust_remote_code=args.trust_remote_code)
    encoded = [_encode(tokenizer, prompt, args.raw) for prompt in prompts]
    _, ranks = setup_model_parallel()
    speaks = os.environ.get("RANK", "0") == "0"
    with _loading(args):
        model, obstacle = _load_model(args, device)
    if obstacle and speaks:
        whole = tr(", with the whole model on each rank") if ranks > 1 else ""
        print(
            tr(
                "npuport: decoding in transformers' eager mode{whole}: {obstacle}",
                whole=whole,
                obstacle=obstacle,
            ),
            file=sys.stderr,
        )

    if args.seed is not None:
        torch.manual_seed(args.seed)
    for inputs in encoded:
        streamer = TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
        model.generate(
            inputs["input_ids"].to(device),
            attention_mask=inputs["attention_mask"].to(device),
            max_new_tokens=args.max_new_tokens,
            streamer=streamer if speaks else None,
            **sampling,
        )
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return 0


def _sampling(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of transformers' `generate`. Those left out are the checkpoint's own."""
    if args.temperature is not None and not 0 <= args.temperature < math.inf:
        raise UsageError(tr("the temperature cannot be below 0, and must be finite"))
    if args.top_p is not None and not 0 < args.top_p <= 1:
        raise UsageError(tr("--top-p must be above 0, and at most 1"))
    if args.repetition_penalty is not None and not 0 < args.repetition_penalty < math.inf:
        raise UsageError(tr("--repetition-penalty must be above 0, and finite"))
    if args.seed is not None and not 0 <= args.seed < 2**64:
        raise UsageError(tr("--seed must be from 0 to 2**64 - 1"))
    names = () if args.temperature == 0 else ("temperature", "top_k", "top_p")
    options = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    options["do_sample"] = bool(options)
    if args.repetition_penalty is not None:
        options["repetition_penalty"] = args.repetition_penalty
    return options


def _prompts(args: argparse.Namespace) -> list[str]:
    if args.prompts is None:
        return ["Who are you?" if args.prompt is None else args.prompt]
    if args.prompt is not None:
        raise UsageError(tr("give a prompt or --prompts, and not both"))
    try:
        lines = args.prompts.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise UsageError(tr("{path} is not UTF-8 text", path=args.prompts)) from None
    except OSError as error:
        raise UsageError(
            tr("cannot read {path}: {error}", path=args.prompts, error=error.strerror)
        ) from None
    if not (prompts := [line for line in lines if line.strip()]):
        raise UsageError(tr("{path} holds no prompt", path=args.prompts))
    return prompts


def _encode(tokenizer: Any, prompt: str, raw: bool) -> Any:
    if tokenizer.chat_template and not raw:
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
    else:
        inputs = tokenizer(prompt, return_tensors="pt")
    if inputs["input_ids"].numel() == 0:
        raise UsageError(tr("the prompt is empty"))
    return inputs


def _load_model(args: argparse.Namespace, device: str) -> tuple[Any, str]:
    """The model on its device, and what keeps it out of the engine, if anything does."""
    import torch
    from transformers import AutoModelForCausalLM, PreTrainedConfig

    from npuport.engine import accelerate, chatglm, lay_out_weights, load_model, w8a8

    name, dtype, reserve = args.model, getattr(torch, args.dtype), args.max_new_tokens
    # transformers would read W8A8's integers as the weights, and cannot run ChatGLM-6B's code.
    is_ours = w8a8.read_description(Path(name)) is not None or chatglm.is_chatglm(name)
    own_code = PreTrainedConfig.get_config_dict(name)[0].get("auto_map", {})
    if is_ours or not (args.trust_remote_code and "AutoModelForCausalLM" in own_code):
        try:
            return load_model(name, device=device, dtype=dtype, reserve=reserve), ""
        except UsageError:
            if is_ours:
                raise
    model: Any = AutoModelForCausalLM.from_pretrained(
        name, dtype=dtype, trust_remote_code=args.trust_remote_code
    )
    try:
        # Before the move, so that only this rank's share of the weights reaches its card.
        accelerate(model, reserve=reserve)
    except UsageError as error:
        return model.to(device), str(error)
    return lay_out_weights(model.to(device)), ""


@contextlib.contextmanager
def _loading(args: argparse.Namespace) -> Iterator[None]:
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        if not args.trust_remote_code and "trust_remote_code" in str(error):
            raise UsageError(
                tr(
                    "{model} comes with Python of its own; read it, then allow it with "
                    "--trust-remote-code",
                    model=args.model,
                )
            ) from None
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(
            tr("cannot load {model}: {cause}", model=args.model, cause=cause)
        ) from None
