"""Meshes and fields as kernels see them, and launching a kernel over them."""
