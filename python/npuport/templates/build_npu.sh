#!/usr/bin/env bash
# Builds this project's compiled extensions for the port. Written by npuport.
#
# PYTHON names the interpreter and CXX the compiler. Exits with 1 if one cannot be built.
set -u
cd "$(dirname "${BASH_SOURCE[0]}")" || exit 2

python=${PYTHON:-python3}

fail() {
  printf 'build_npu.sh: %s\n' "$1" >&2
  exit 1
}

# The project's own files of one name: none from hidden folders, builds or environments.
own_files() {
  find . -mindepth 1 -type d \( -name '.*' -o -name build -o -name site-packages \) -prune \
    -o -type f -name "$1" -print0
}

# The file as the port has it.
ported() {
  if [[ -f $1.npu ]]; then printf '%s' "$1.npu"; else printf '%s' "$1"; fi
}

setups=()
while IFS= read -r -d '' setup; do
  if grep -q 'ext_modules' "$(ported "$setup")"; then setups+=("$setup"); fi
done < <(own_files setup.py)

if ((${#setups[@]} == 0)); then
  mapfile -d '' kernels < <(own_files '*.cu')
  if ((${#kernels[@]} > 0)); then
    printf '  %s\n' "${kernels[@]}" >&2
    fail "no setup.py builds these CUDA sources for Ascend; the report lists their blockers"
  fi
  echo "Nothing to build: this project has no compiled extension."
  exit 0
fi

command -v "${CXX:-c++}" >/dev/null || fail "no C++ compiler; install g++, or set CXX"
"$python" -c 'import setuptools, torch' ||
  fail "$python cannot import setuptools and torch; see requirements-npu.txt"

for setup in "${setups[@]}"; do
  echo "== $setup"
  # shellcheck disable=SC2016
  "$python" run_npu.py bash -c 'cd "$1" && "$2" setup.py build_ext --inplace' \
    build "$(dirname "$setup")" "$(command -v "$python")" && continue
  if grep -q 'CUDAExtension' "$(ported "$setup")"; then
    fail "$setup builds a CUDAExtension, which needs nvcc; the report lists its blockers"
  fi
  fail "$setup did not build; the first error above says why"
done
echo "Built ${#setups[@]} extension project(s)."
