"""The CUDA-on-CPU shim: runs a CUDA program on the CPU, down the paths that it takes on a GPU.

torch itself goes on seeing a CPU; the program and its other libraries see GPUs. The shim shares
no code with the rewriter or with the port's runtime, so a mistake there cannot agree with itself.
"""
