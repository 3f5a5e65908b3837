"""Reads pickles and torch checkpoints as plain data. No class or function of theirs is imported."""

import io
import pickle
import zipfile
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from npuport.verify.files.tensors import Tensor, from_bytes

_STORAGES = {
    "Float": "float32",
    "Double": "float64",
    "Half": "float16",
    "BFloat16": "bfloat16",
    "Long": "int64",
    "Int": "int32",
    "Short": "int16",
    "Char": "int8",
    "Byte": "uint8",
    "Bool": "bool",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
    "Untyped": "uint8",
}
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


class Opaque:
    """Stands for any object, and holds what the pickle would have built it from."""

    name: ClassVar[str] = ""
    arguments: tuple[Any, ...]
    items: dict[Any, Any]
    state: Any

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Opaque":
        self = super().__new__(cls)
        self.arguments, self.items, self.state = arguments, keywords, None
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def append(self, value: Any) -> None:
        self.items[len(self.items)] = value

    def __repr__(self) -> str:
        return f"{self.name}{self.arguments!r}"


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], storage: Callable[[str], bytes]) -> None:
        super().__init__(file, encoding="latin1")
        self._storage = storage
        self.item_sizes: dict[str, int] = {}

    def find_class(self, module: str, name: str, /) -> Any:
        return type("Opaque", (Opaque,), {"name": name})

    def persistent_load(self, identity: Any, /) -> Any:
        _, kind, key, *_ = identity
        dtype = _STORAGES[kind.name.removesuffix("Storage")]
        self.item_sizes[key] = 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize
        return _Storage(dtype, lambda: self._storage(key))


class _Storage:
    def __init__(self, dtype: str, data: Callable[[], bytes]) -> None:
        self.dtype, self.data = dtype, data


def load_archive(archive: zipfile.ZipFile, pickled: str) -> Any:
    """What `torch.save` wrote."""
    folder = pickled.removesuffix(".pkl")
    with archive.open(pickled) as file:
        return _Unpickler(file, lambda key: archive.read(f"{folder}/{key}")).load()


def load(file: IO[bytes]) -> Any:
    """All the pickles in a file, or the object in torch's format from before zip files."""
    storages: dict[str, bytes] = {}
    item_sizes: dict[str, int] = {}
    end, loaded = file.seek(0, io.SEEK_END), list[Any]()
    file.seek(0)
    while file.tell() < end:
        unpickler = _Unpickler(file, storages.__getitem__)
        loaded.append(unpickler.load())
        item_sizes |= unpickler.item_sizes
        if len(loaded) == 5 and loaded[0] == _LEGACY_MAGIC:
            for key in loaded[4]:
                storages[key] = file.read(int.from_bytes(file.read(8), "little") * item_sizes[key])
            return loaded[3]
    return loaded[0] if len(loaded) == 1 else loaded


def simplified(thing: Any) -> Any:
    """A tensor, an array or a container for the object that stands for one; else `thing`."""
    if isinstance(thing, _Storage):
        return Tensor(thing.dtype, lambda: from_bytes(thing.data(), thing.dtype))
    if not isinstance(thing, Opaque):
        return thing
    arguments = thing.arguments
    match thing.name:
        case (
            "_rebuild_tensor" | "_rebuild_tensor_v2" | "_rebuild_tensor_v3" | "_rebuild_npu_tensor"
        ):
            return _tensor(thing)
        case "_rebuild_from_type_v2":
            return simplified(arguments[0](*arguments[2]))
        case "_load_from_bytes":
            return load(io.BytesIO(_bytes(arguments[0])))
        case name if name.startswith(("_rebuild_parameter", "_rebuild_device_tensor")):
            return simplified(arguments[0])
        case "_reconstruct":
            return _array(*thing.state[-4:])
        case "_frombuffer":
            return _array(arguments[2], arguments[1], arguments[3] == "F", arguments[0])
        case "scalar":
            return np.frombuffer(_bytes(arguments[1]), _dtype(arguments[0])).item()
        case "OrderedDict" | "defaultdict":
            return thing.items
        case "set" | "frozenset":
            return set(map(repr, *arguments))
        case "device" | "date" | "datetime" | "timedelta":
            return None
    return thing


def _tensor(call: Opaque) -> Tensor:
    storage, offset, shape, strides = call.arguments[:4]
    if isinstance(storage, Opaque):
        storage = simplified(storage)
    dtype = call.arguments[6].name if call.name.endswith("v3") else storage.dtype

    def read() -> NDArray[Any]:
        flat = from_bytes(storage.data(), dtype)
        # Unlike as_strided, this checks that the view lies within the storage.
        size = flat.itemsize
        return np.ndarray(shape, flat.dtype, flat, offset * size, [s * size for s in strides])

    return Tensor(dtype, read)


def _array(shape: tuple[int, ...], dtype: Opaque, fortran: bool, data: Any) -> Any:
    if isinstance(data, list):  # of objects
        return data
    flat = np.frombuffer(_bytes(data), _dtype(dtype))
    return Tensor.of(flat.reshape(shape, order="F" if fortran else "C"))


def _dtype(stored: Opaque) -> np.dtype[Any]:
    return np.dtype(f"{stored.state[1]}{stored.arguments[0]}")


def _bytes(data: Any) -> bytes:
    """Protocol 2 stores bytes as a call that encodes a text."""
    if isinstance(data, Opaque):
        data = data.arguments[0] if data.arguments else b""
    return data.encode("latin1") if isinstance(data, str) else bytes(data)
