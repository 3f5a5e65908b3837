"""Makes a graph of what `npuport graph` is given: a saved graph, code, or a model's files."""

import importlib.util
import json
import pkgutil
import re
import runpy
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from npuport.errors import UsageError
from npuport.graph.diffusion import DiffusersAutoExtractor
from npuport.graph.exec_observer.exec_dag import ComputationGraph
from npuport.graph.extractors import BaseExtractor, NativeModuleExtractor, TransformerAutoExtractor
from npuport.graph.formatters.saved import from_json
from npuport.language import tr
from npuport.sharing import Cleaner


@dataclass(frozen=True)
class Request:
    """How to trace."""

    device: str = "cpu"
    decode: bool = False
    backward: bool = False
    trust_remote_code: bool = False


def load_graph(target: str, request: Request) -> ComputationGraph:
    is_exported = target.endswith(".pt2")
    if Path(target).is_file() and not is_exported:
        try:
            return from_json(Path(target).read_bytes())
        except ValueError as error:
            raise UsageError(
                tr(
                    "{target}: {error}. For code, give FILE.py:CALLABLE.",
                    target=target,
                    error=error,
                )
            ) from None
    if request.device == "npu" and not (hasattr(torch, "npu") and torch.npu.is_available()):
        raise UsageError(tr("there is no NPU here: put `npuport run` before the command"))

    is_callable = re.fullmatch(r".+:\w+", target) and not Path(target).is_dir()
    with _failures_of(target), _without_arguments():
        load = _from_callable if is_callable else _from_checkpoint
        extractor = (_from_exported if is_exported else load)(target, request)
        with torch.set_grad_enabled(request.backward):
            return extractor.extract_dag()


@contextmanager
def _without_arguments() -> Iterator[None]:
    """A script that parses its command line when it is loaded gets its defaults, and not ours."""
    ours, sys.argv = sys.argv, sys.argv[:1]
    try:
        yield
    finally:
        sys.argv = ours


@contextmanager
def _failures_of(target: str) -> Iterator[None]:
    """What the user's model raises is their input's fault, so it gets a message and a place."""
    try:
        yield
    except UsageError:
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        others = rf"^<|/(site-packages|npuport)/|^{re.escape(sysconfig.get_path('stdlib'))}/"
        theirs = [frame for frame in frames if not re.search(others, frame.filename)]
        cleaner = Cleaner(Path.cwd(), [target])
        place = (
            tr(
                " at {file}:{lineno}",
                file=cleaner.file(theirs[-1].filename),
                lineno=theirs[-1].lineno,
            )
            if theirs
            else ""
        )
        message = tr(
            "cannot trace {target}: {kind}{place}: {error}",
            target=target,
            kind=type(error).__name__,
            place=place,
            error=error,
        )
        if re.search(r"meta tensor|register_meta", str(error)):
            message += tr(
                "\nIt reads values that follow from its weights, so it needs --device cpu."
            )
        raise UsageError(message) from None


def _file_of(target: str, name: str) -> Path | None:
    """A checkpoint's file. If the Hub cannot give it, the library that loads it will say why."""
    if Path(target).is_dir():
        return path if (path := Path(target, name)).is_file() else None
    try:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(target, name))
    except Exception:
        return None


def _is_of_diffusers(target: str) -> bool:
    if config := _file_of(target, "config.json"):
        settings = json.loads(config.read_bytes())
        if "model_type" in settings or "_class_name" in settings:
            return "_class_name" in settings
    return _file_of(target, "model_index.json") is not None


def _from_checkpoint(target: str, request: Request) -> BaseExtractor:
    library = "diffusers" if _is_of_diffusers(target) else "transformers"
    if importlib.util.find_spec(library) is None:
        raise UsageError(
            tr(
                "loading the model {target} needs {library}: pip install {library}",
                target=target,
                library=library,
            )
        )
    if library == "diffusers":
        if request.decode:
            raise UsageError(tr("--decode is for transformers models; diffusers' have no KV cache"))
        return DiffusersAutoExtractor.create(target, request.device, backward=request.backward)
    return TransformerAutoExtractor.create(
        target,
        request.trust_remote_code,
        request.device,
        decode=request.decode,
        backward=request.backward,
    )


def _from_exported(target: str, request: Request) -> BaseExtractor:
    from torch.export.passes import move_to_device_pass
    from torch.utils._pytree import tree_map_only

    if request.decode:
        raise UsageError(
            tr("--decode is for transformers models; an exported program has one step")
        )
    with Path(target).open("rb") as file:
        program = torch.export.load(file)
    if program.example_inputs is None:
        raise UsageError(tr("{target} was saved without its example inputs", target=target))
    args, kwargs = tree_map_only(
        torch.Tensor, lambda x: x.to(request.device), program.example_inputs
    )
    module = torch.export.unflatten(move_to_device_pass(program, request.device))
    return NativeModuleExtractor.create(module, args, kwargs, backward=request.backward)


def _from_callable(target: str, request: Request) -> BaseExtractor:
    if request.decode:
        raise UsageError(
            tr("--decode is for transformers models; a callable gives its cache as input")
        )
    where, _, name = target.rpartition(":")
    if where.endswith(".py"):
        sys.path.insert(0, str(Path(where).resolve().parent))
        build = runpy.run_path(str(Path(where).resolve()), run_name=Path(where).stem).get(name)
    else:
        sys.path.insert(0, str(Path.cwd()))
        build = getattr(pkgutil.resolve_name(f"{where}:"), name, None)
    if not callable(build):
        raise UsageError(tr("{where} has no callable named {name}", where=where, name=name))

    with torch.device(request.device):
        built = build()
    match built:
        case (torch.nn.Module() as module, torch.Tensor() as tensor):
            args, kwargs = [tensor], {}
        case (torch.nn.Module() as module, Mapping() as keywords):
            args, kwargs = [], dict(keywords)
        case (torch.nn.Module() as module, [*args]):
            kwargs = {}
        case (torch.nn.Module() as module, [*args], Mapping() as keywords):
            kwargs = dict(keywords)
        case _:
            raise UsageError(
                tr(
                    "{target} must return (module, args) or (module, args, kwargs), not {kind}",
                    target=target,
                    kind=type(built).__name__,
                )
            )
    return NativeModuleExtractor.create(module, args, kwargs, backward=request.backward)
