"""Holds the operator generator to upstream's own adapters, with a model-written spec for each."""
