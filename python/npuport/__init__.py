"""Port PyTorch/CUDA projects to Ascend NPUs, and prove the port without one."""

__version__ = "0.2.0"
