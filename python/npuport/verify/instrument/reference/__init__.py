"""Reference implementations of CUDA-only libraries, in plain PyTorch: for checking, not speed.

Each module is named after its library, and lists in `SUBMODULES` the submodules that it serves as.
They share no code with the adapters that a port gets. An argument that they lack is a TypeError.
"""
