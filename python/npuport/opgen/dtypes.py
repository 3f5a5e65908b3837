"""The dtypes of data/dtypes.tsv, by the numbers that torch and torch_npu give them."""

from npuport._native.opgen import LAST_DTYPE_OF_OLDEST_TORCH
from npuport.chips import rows

_ROWS = rows("dtypes")
_OF_TORCH = {row["name"]: int(row["aten_code"]) for row in _ROWS if row["aten_code"]}
_OF_TORCH_NPU = {row["name"]: int(row["torch_npu_code"]) for row in _ROWS if row["torch_npu_code"]}

#: The name of each other spelling.
ALIASES = {alias: row["name"] for row in _ROWS for alias in row["aliases"].split()}
BITS = {row["name"]: int(row["bits"]) for row in _ROWS}
#: Those that every release of torch has.
IN_EVERY_TORCH = {name for name, code in _OF_TORCH.items() if code <= LAST_DTYPE_OF_OLDEST_TORCH}
#: What a parameter of type int is given for a dtype's name.
NAMED_CODES = _OF_TORCH | {n: c for n, c in _OF_TORCH_NPU.items() if n not in IN_EVERY_TORCH}
#: The dtype of a tensor for each number. uint8 carries those that torch lacks or that are packed.
CODES = {code: name for name, code in _OF_TORCH.items() if NAMED_CODES[name] == code} | {
    code: name if name in _OF_TORCH and BITS[name] >= 8 else "uint8"
    for name, code in _OF_TORCH_NPU.items()
}
#: torch's dtype for each aclDataType.
ACL_CODES = {int(r["acl_code"]): r["name"] for r in _ROWS if r["acl_code"] and r["aten"]}


def exists_on(dtype: str, chip: str) -> bool:
    """Whether the chip has the hardware that the dtype needs, if it needs any."""
    needs = next((row["needs"] for row in _ROWS if row["name"] == dtype), "")
    return not needs or any(row["name"] == chip and row[needs] == "yes" for row in rows("chips"))
