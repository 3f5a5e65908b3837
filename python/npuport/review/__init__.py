"""The main job: scan a project, port it, verify the port and report on it."""

from pathlib import Path

TEMPLATES = Path(__file__).parents[1] / "templates"
