"""vllm-ascend, as examples/vllm_ascend installs and runs it."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import requests
from transformers import pipeline

EXAMPLE = Path(__file__).parents[2] / "examples" / "vllm_ascend"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODES = {"eager": ["--eager"], "graphs": [], "two_ranks": ["--ranks", "2"]}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("family", ["qwen3", "qwen3_moe", "deepseek_v3"])
def test_the_greedy_tokens_are_those_of_the_cpu(with_vllm_ascend, run, family, mode, tmp_path):
    result = tmp_path / "run.json"
    npuport = ["python", "-m", "npuport", "run", "--emulate", "--memory", "2G", "--json", result]
    program = ["python", f"{EXAMPLE}/generate.py", family, *MODES[mode]]
    spawning = [*with_vllm_ascend, "VLLM_WORKER_MULTIPROC_METHOD=spawn"]
    output = run(*spawning, *npuport, *program, cwd=tmp_path)
    print(output)
    assert "tokens are the CPU's" in output
    recorded = json.loads(result.read_text())
    assert "aclnnAddRmsNormBias" in recorded["launches"]  # Only vllm_ascend_C calls it.
    assert ("aclmdlRIExecuteAsync" in recorded["launches"]) == (mode != "eager")
    assert ("HcclAllReduce" in recorded["launches"]) == (mode == "two_ranks")
    assert "not-emulated" not in {found["rule"] for found in recorded["findings"]}


def memory_of(server):
    """Pages that its processes share count once."""
    total = 0
    for process in [server, *server.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def test_a_server_answers_a_chat_as_the_cpu_does(with_vllm_ascend, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    chat = [{"role": "user", "content": "What is the capital of France?"}]
    request = {"model": MODEL, "messages": chat, "temperature": 0, "max_tokens": 12}

    command = [*with_vllm_ascend, f"{EXAMPLE}/serve.sh", MODEL, "--port", str(port)]
    server, peak, answer = psutil.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL), 0, None
    try:
        while answer is None:
            assert server.poll() is None, "the server has ended"
            with contextlib.suppress(requests.ConnectionError):
                answer = requests.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=request)
            peak = max(peak, memory_of(server))
            time.sleep(2)
    finally:
        server.terminate()
        server.wait()

    print(f"{peak / 1e9:.2f} GB: {answer.text}")
    [on_cpu] = pipeline("text-generation", MODEL, dtype="float32")(
        chat, do_sample=False, max_new_tokens=12
    )
    assert (
        answer.json()["choices"][0]["message"]["content"] == on_cpu["generated_text"][-1]["content"]
    )
    assert peak < 4e9
