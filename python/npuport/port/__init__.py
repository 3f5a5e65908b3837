"""Plans, writes and applies a port, and keeps its manifest."""

from pathlib import Path

RUNTIME = Path(__file__).parents[1] / "runtime"
"""Read as files: what is there needs torch, which planning a port does not."""
