"""`npuport selfcheck`, where a copy of the emulator with one altered row plays the card."""

import getpass
import json
import os
import shutil
import socket

import pytest

from npuport.cli import main
from npuport.conformance.outcomes import CaseOutcome
from npuport.conformance.selfcheck import Probes, Run, comparison
from npuport.emulator import Options, Session, machine


@pytest.fixture
def card_whose_abs_lacks_float32(tmp_path, monkeypatch):
    toolkit = shutil.copytree(machine.toolkit(), tmp_path / "cann")
    library = toolkit / "lib64" / "libopapi.so"
    row = b"aclnnAbs\ta2 a3 950\t0\tself\tfloat"
    assert row + b"32" in library.read_bytes()
    library.write_bytes(library.read_bytes().replace(row + b"32", row + b"16"))
    with Session(Options("a3", emulate=True)) as session:
        for name, value in session._emulator_variables(os.environ).items():
            if name != "NPUPORT_TOOLKIT":
                monkeypatch.setenv(name, value.replace(str(machine.toolkit()), str(toolkit)))
        monkeypatch.setattr(machine, "cards", lambda: ["davinci0"])
        yield os.environ["NPUPORT_CHIP"]


def test_it_lists_what_the_tables_get_wrong(card_whose_abs_lacks_float32, tmp_path, capsys):
    path = tmp_path / "found.json"
    options = ["--only", "^(abs|neg)$", "--dtype", "float32", "--dtype", "float16"]
    assert main(["selfcheck", "--json", str(path), *options]) == 1
    assert "1 of 4 probes" in capsys.readouterr().out
    found = json.loads(path.read_text())
    assert found["soc"] == card_whose_abs_lacks_float32
    assert all(found[name][0].isdigit() for name in ("torch", "torch_npu", "cann"))
    [difference] = found["differences"]
    assert (difference["operator"], difference["dtype"]) == ("abs", "float32")
    assert (difference["card"]["result"], difference["emulator"]["result"]) == ("raises", "agrees")
    assert "aclnnAbs" in difference["card"]["clues"]
    assert "/" not in path.read_text()


def test_nothing_of_the_machine_is_passed_on():
    private = f"{getpass.getuser()}@{socket.gethostname()}:/home/wei/CANN [PID: 4711] TOKEN=abc"
    error = f"plain: RuntimeError: call aclnnAdd failed, error code is 161002 {private} EZ1001"
    facts = {
        "soc": "Ascend910B2",
        "torch": "2.7.1+wei",
        "torch_npu": "2.7.1.post2",
        "cann": "8.3.RC1",
    }
    card, emulator = Run(facts=facts), Run()
    for name, theirs, ours in [
        ("add", ("fail", error), ("pass", "")),
        ("mul", ("wrong", "strided: value 1 is off by 0.25"), ("fallback", "")),
        ("gelu", ("wrong", ""), ("reported", "")),
        ("conj", ("skip", ""), ("skip", "")),
    ]:
        card.outcomes[name, "float32"] = CaseOutcome(name, *theirs)
        emulator.outcomes[name, "float32"] = CaseOutcome(name, *ours)
    found = comparison(Probes(["float32"], 20), card, emulator)
    assert [difference["card"]["clues"] for difference in found["differences"]] == [
        ["plain", "aclnnAdd", "error code is 161002", "EZ1001"],
        ["strided", "value 1 is off by 0.25"],
    ]
    assert (found["compared"], found["torch"], found["cann"]) == (3, "2.7.1", "8.3.RC1")


def test_with_no_card_it_says_so(monkeypatch, capsys):
    monkeypatch.setattr(machine, "cards", list)
    assert main(["selfcheck"]) == 2
    assert "needs a card" in capsys.readouterr().err
