"""Feeds changed samples to the readers that we wrote; docs/architecture.md says how to run it."""
