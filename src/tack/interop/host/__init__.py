"""Meshes as NumPy arrays in VTK's type codes and node order, which all converters go through."""
