"""Runs other people's tests on an NPU, and lists the outcomes. See docs/conformance.md."""
