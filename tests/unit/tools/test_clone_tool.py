"""tools.clone, against a repository that the test makes."""

import subprocess
import sys

from tools import clone
from tools.checkouts import revision


def test_a_clone_is_at_the_listed_commit(tmp_path, monkeypatch):
    source = tmp_path / "host/karpathy/nanoGPT"
    source.mkdir(parents=True)
    git = ["git", "-C", source, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    revisions = []
    for text in ("listed", "later"):
        (source / "file").write_text(text)
        subprocess.run([*git, "add", "file"], check=True)
        subprocess.run([*git, "commit", "--quiet", "--message", text], check=True)
        revisions.append(revision(source))
    (tmp_path / "tools/corpus").mkdir(parents=True)
    (tmp_path / "tools/corpus/outcomes.tsv").write_text(f"nanoGPT\tfull\t{revisions[0]}\n")
    monkeypatch.setattr(clone, "REPOSITORY", tmp_path)
    host = (tmp_path / "host").as_uri()
    monkeypatch.setattr(sys, "argv", ["clone", str(tmp_path / "out"), "nanoGPT", "--host", host])

    clone.main()
    assert (tmp_path / "out/nanoGPT/file").read_text() == "listed"


def test_the_lists_name_their_commits():
    assert {"nanoGPT", "op-plugin", "ops-nn", "pytorch"} <= set(clone.listed_commits())
