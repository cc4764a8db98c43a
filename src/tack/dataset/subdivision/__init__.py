"""Cutting cells into smaller, simpler or linear cells."""
