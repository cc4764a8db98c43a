"""The steps behind `open`: which files have them, at which times, and reading them ahead."""
