"""Runs torch's own operator tests on an NPU, for `npuport selfcheck` and for tools/conformance."""
