"""Carrying particles through a flow, steady or not, on one mesh or on pieces."""
