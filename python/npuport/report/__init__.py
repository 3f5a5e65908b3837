"""A review's result as Markdown, HTML, SARIF, a patch and a summary in the terminal."""

from pathlib import Path

TEMPLATES = Path(__file__).with_name("templates")
