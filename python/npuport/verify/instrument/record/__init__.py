"""Records what a process computes: module outputs, gradients, updates and host read-backs."""
