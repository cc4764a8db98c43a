"""Datasets in pieces: joining them."""
