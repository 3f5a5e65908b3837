#!/usr/bin/env bash
# Checks this project's port on this machine. Written by npuport.
#
#   bash verify_npu.sh [npu|cuda|cpu]     (default: npu)
#   npuport run bash verify_npu.sh        with no card, on the emulator
#
# PYTHON names the interpreter. Exits with 1 if a check fails.
set -u
cd "$(dirname "${BASH_SOURCE[0]}")" || exit 2

device=${1:-npu}
python=${PYTHON:-python3}
case $device in
  npu | cuda | cpu) ;;
  *)
    echo "usage: verify_npu.sh [npu|cuda|cpu]" >&2
    exit 2
    ;;
esac

check_environment() {
  if [[ $device == npu && ${NPUPORT_DEVICE:-} == emulator ]]; then
    echo "NPU: npuport's emulator, on the CPU"
  elif [[ $device == npu ]]; then
    echo "Cards: $(compgen -G '/dev/davinci[0-9]*' | paste -s -d ' ' | grep . || echo none)"
    echo "CANN: ${ASCEND_HOME_PATH:-not set up; source set_env.sh in its install folder}"
  fi
  "$python" - "$device" <<'PYTHON'
import sys

try:
    import torch

    print("torch:", torch.__version__)
    if sys.argv[1] == "npu":
        import torch_npu

        print("torch_npu:", torch_npu.__version__)
except (ImportError, RuntimeError) as error:
    sys.exit(f"{error}\nSee requirements-npu.txt. With no card: npuport run bash verify_npu.sh")
if not getattr(torch, sys.argv[1]).is_available():
    sys.exit(f"torch finds no {sys.argv[1]} device.")
PYTHON
}

failed=()
check() {
  local title=$1
  shift
  printf '\n== %s\n' "$title"
  "$@" || failed+=("$title")
}

check "Environment" check_environment
if ((${#failed[@]} == 0)); then
  export NPU_COMPAT_DEVICE=$device
  check "Imports" "$python" -c 'import npu_compat, npu_ops; print("npu_compat and npu_ops import")'
  check "Tests" "$python" tests/test_npu_port.py -v
  check "Precision" "$python" scripts/verify_precision.py
  check "Benchmark" "$python" scripts/benchmark.py --device "$device" --repeat 1
fi

if ((${#failed[@]} > 0)); then
  printf '\nFAILED: %s\n' "${failed[*]}"
  exit 1
fi
printf '\nNo check failed on %s.\n' "$device"
