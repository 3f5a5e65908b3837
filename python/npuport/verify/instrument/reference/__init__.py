"""Reference implementations of CUDA-only libraries, in plain PyTorch: for checking, not speed.

They share no code with the adapters that a port gets. An argument that they lack is a TypeError.
"""
