"""HDF5 files that only grow, so that they are whole whenever their writer is killed.

The HDF5 library changes headers and B-trees in place, in many writes, and locks readers out
meanwhile. So the few structures that VTKHDF needs are written here, and read by the library.
"""
