"""Measures the scan's recall and precision against labels.tsv.

Usage: python tools/corpus/accuracy.py FOLDER, where FOLDER holds a checkout of each labelled
repository under its own name. A label is found if a blocker's statement holds its line, and a
statement with a blocker is right if it holds a label.
"""

import argparse
import csv
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from npuport._native.scan import language_of
from npuport.scan import scan

Place = tuple[str, int]
Statement = tuple[str, int, int]


@dataclass(frozen=True)
class Score:
    labels: int
    statements: int
    missed: list[Place]
    unlabelled: list[Statement]

    def __str__(self) -> str:
        found, right = self.labels - len(self.missed), self.statements - len(self.unlabelled)
        return (
            f"recall {found}/{self.labels} = {found / self.labels:.1%}, "
            f"precision {right}/{self.statements} = {right / max(self.statements, 1):.1%}"
        )


def score(labels: set[Place], statements: set[Statement]) -> Score:
    def places(file: str, first: int, last: int) -> set[Place]:
        return {(file, line) for line in range(first, last + 1)}

    covered = {place for statement in statements for place in places(*statement)}
    unlabelled = [statement for statement in statements if labels.isdisjoint(places(*statement))]
    return Score(len(labels), len(statements), sorted(labels - covered), sorted(unlabelled))


def read_labels() -> dict[tuple[str, str], set[Place]]:
    """By each repository's name and commit."""
    lines = Path(__file__).with_name("labels.tsv").read_text("utf-8").splitlines()
    labels: dict[tuple[str, str], set[tuple[str, int]]] = defaultdict(set)
    for row in csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"):
        name = row["repository"].partition("/")[2]
        labels[name, row["commit"]] |= {
            (f"{name}/{row['file']}", int(line)) for line in row["lines"].split()
        }
    return labels


def reported_statements(root: Path) -> set[Statement]:
    findings = (place for blocker in scan(root).blockers for place in blocker.places)
    return {
        (f"{root.name}/{finding.file}", finding.line, finding.end_line)
        for finding in findings
        if language_of(finding.file) not in ("C++", "CUDA")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    all_labels: set[Place] = set()
    all_statements: set[Statement] = set()
    for (name, commit), labels in read_labels().items():
        head = subprocess.run(
            ["git", "-C", folder / name, "rev-parse", "HEAD"], capture_output=True, text=True
        )
        if not head.stdout.startswith(commit):
            parser.error(f"{folder / name} must be a checkout of commit {commit}")
        statements = reported_statements(folder / name)
        print(f"{name}: {score(labels, statements)}")
        all_labels |= labels
        all_statements |= statements

    total = score(all_labels, all_statements)
    for file, line in total.missed:
        print(f"missed      {file}:{line}")
    for file, line, _ in total.unlabelled:
        print(f"unlabelled  {file}:{line}")
    print(f"all: {total}")


if __name__ == "__main__":
    main()
