"""Cutting cells at a level of a field: the surface there, or what lies on one side of it."""
