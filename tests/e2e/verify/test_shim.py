"""Under the shim, each porting case prints what it prints on a GPU."""

import json
import os
import re
import subprocess
import sys

import pytest
from tests.fixtures.cases import CASES, EXPECTED

from npuport.emulator.startup import with_startup
from npuport.verify import runs
from npuport.verify.instrument.plan import VARIABLE, Plan

# A CUDA extension is beyond the shim, and 70,000 Triton programs take it half a minute.
LEFT_OUT = {"25_triton_kernel", "26_cuda_extension"}
NAMES = [name for name in EXPECTED if name not in LEFT_OUT]

# Importing torch is most of a case's time, so one process does it and forks for each case.
FORK_EACH = """
import os, runpy, sys, torch, torch._dynamo
for path in sys.argv[1:]:
    print("CASE", path, flush=True)
    if os.fork() == 0:
        sys.argv = [path]
        runpy.run_path(path, run_name="__main__")
        break
    os.wait()
"""


@pytest.fixture(scope="module")
def under_the_shim(tmp_path_factory):
    def run(command, folder):
        plan = Plan(str(tmp_path_factory.mktemp("run")), str(CASES), str(CASES), shim_devices=2)
        environment = with_startup({**os.environ, VARIABLE: str(plan.save())}, runs.STARTUP)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=folder, env=environment, **pipes).stdout

    return run


@pytest.fixture(scope="module")
def outputs(under_the_shim):
    names = [name for name in NAMES if EXPECTED[name]["command"] == "python main.py"]
    scripts = [CASES / name / "main.py" for name in names]
    output = under_the_shim([sys.executable, "-c", FORK_EACH, *scripts], CASES)
    return dict(zip(names, output.split("CASE ")[1:], strict=True))


@pytest.mark.parametrize("name", NAMES)
def test_a_case_prints_its_result(name, outputs, under_the_shim):
    case = EXPECTED[name]
    # test_cases.py may be using the case's own port on another worker.
    command = re.sub(
        r"--master_addr=(\S+) --master_port=\d+", r"--standalone --local-addr=\1", case["command"]
    )
    output = outputs.get(name) or under_the_shim(["bash", "-c", command], CASES / name)
    printed = re.search(r"^RESULT (.*)", output, re.MULTILINE)
    assert printed, output
    assert json.loads(printed[1]) == pytest.approx(case["result"], rel=case["rtol"], abs=0)


def test_a_program_chooses_how_many_gpus_it_sees_and_its_traceback_is_shown(under_the_shim):
    program = """import os, torch
for listed in "1", "1,0", "0,7,1", "-1":
    os.environ["CUDA_VISIBLE_DEVICES"] = listed
    print(torch.cuda.device_count(), torch.cuda.is_available(), end=" ", flush=True)
raise KeyError("the end")"""
    output = under_the_shim([sys.executable, "-c", program], CASES)
    assert "1 True 2 True 1 True 0 False Traceback" in output
    assert output.endswith("KeyError: 'the end'\n")


def test_the_parts_of_data_parallel_and_what_transformers_trainer_asks(under_the_shim):
    program = """import torch
from torch.nn import parallel
net, x = torch.nn.Linear(2, 1).cuda(), torch.randn(3, 2).cuda()
parts = parallel.parallel_apply(parallel.replicate(net, [0, 1]), parallel.scatter(x, [0, 1]))
parallel.gather(parts, 0).sum().backward()
print([str(part.device) for part in parts], torch.allclose(net.weight.grad, x.sum(0)))
trainer = {"__name__": "transformers.training_args", "torch": torch}
print(eval("torch.cuda.device_count()", trainer), len(torch.cuda.random.get_rng_state_all()))"""
    output = under_the_shim([sys.executable, "-c", program], CASES)
    assert output.endswith("['cuda:0', 'cuda:1'] True\n1 2\n")
