"""CUDA-only libraries in the plainest PyTorch, written for checking and not for speed.

They share no code with the adapters that a port gets. An argument that they lack is a TypeError.
"""
