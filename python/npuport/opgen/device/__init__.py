"""What runs beside the NPU, in a process that `launching` starts."""
