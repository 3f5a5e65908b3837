#!/usr/bin/env bash
# Installs vllm and vllm-ascend, both unchanged, into the active environment. It needs no CANN.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
vllm=0.35.0
vllm_ascend=0.35.0rc1

torch=$(python -c "from importlib.metadata import version; print(version('torch'))" 2>/dev/null) || torch=none
if [[ $torch != 2.13.* ]]; then
  echo "vllm-ascend $vllm_ascend needs torch 2.13, and this environment has $torch." >&2
  exit 2
fi
install() { python -m pip install --compile "$@"; }

# vllm's wheels are for CUDA. Its source builds with no device code, and pip wants its plain version.
install setuptools setuptools-rust setuptools-scm wheel
VLLM_TARGET_DEVICE=empty VLLM_VERSION_OVERRIDE=$vllm \
  install --no-build-isolation --no-binary vllm "vllm==$vllm" "torch==$torch" -r "$here/requirements.txt"

# Its pins name builds that only Huawei's index has. npuport brings torch_npu and Triton.
install --no-deps "vllm-ascend==$vllm_ascend" "torchvision==0.28.*"
# From a copy, since a build leaves files in its source.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$here/stand_ins/." "$copy"
install "$copy"

# vllm imports torchvision for any model. A CUDA build cannot load its operators beside a CPU torch,
# and then fails on import where it describes them. vllm uses only its transforms, which are Python.
if ! TORCH_DEVICE_BACKEND_AUTOLOAD=0 python -c "import torchvision" 2>/dev/null; then
  folder=$(python -c "from importlib.util import find_spec; print(*find_spec('torchvision').submodule_search_locations)")
  echo "torchvision's operators do not load beside torch $torch. Moving $folder/_meta_registrations.py to .orig." >&2
  mv "$folder/_meta_registrations.py"{,.orig}  # It may be a hard link into an installer's cache.
  : >"$folder/_meta_registrations.py"
  TORCH_DEVICE_BACKEND_AUTOLOAD=0 python -c "import torchvision"
fi
