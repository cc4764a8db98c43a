"""Datasets in time."""
