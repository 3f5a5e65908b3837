"""Holds the operator generator to upstream's kernels, with a model-written spec for each."""
