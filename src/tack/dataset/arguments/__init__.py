"""Checking a filter's arguments. Each error names the argument at fault."""
