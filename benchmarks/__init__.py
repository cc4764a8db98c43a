"""Tack against Numba, Quadrants, VTK and PyVista, and against itself. Run `python -m benchmarks`.

`cases` says what is compared, `problems` has the inputs and their right answers, and `frameworks`
has each framework's solution. `harness` runs them, `meters` measures, and `report` prints.
"""
