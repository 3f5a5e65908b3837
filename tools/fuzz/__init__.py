"""Feeds changed samples to the readers that we wrote; CONTRIBUTING.md says how to run it."""
