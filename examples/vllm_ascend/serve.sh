#!/usr/bin/env bash
# Serves a model on loopback. Further arguments go to `vllm serve`.
#   serve.sh HuggingFaceTB/SmolLM2-135M-Instruct --port 8000
set -euo pipefail

# Without these, vllm asks the network for this host's address and sends usage statistics.
export VLLM_HOST_IP=127.0.0.1 GLOO_SOCKET_IFNAME=lo VLLM_NO_USAGE_STATS=1

# The KV cache takes what is left of the device's memory. vllm warms up on its largest batch and on
# each size of graph, which takes Triton's interpreter long.
exec python -m npuport run --memory 1G vllm serve "$@" --host 127.0.0.1 \
  --additional-config '{"enable_cpu_binding": false}' \
  --max-model-len 512 --max-num-batched-tokens 32 --max-num-seqs 2
