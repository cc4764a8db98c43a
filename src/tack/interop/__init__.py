"""Other libraries' meshes as datasets, and back: see `vtk`, `meshio`, `mfem` and `xarray`.

`level_zero` lets Tack work in an application's own context.
"""

import importlib
from typing import TYPE_CHECKING

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Each module is imported when it is first used."""
        if name in ("level_zero", "meshio", "mfem", "vtk", "xarray"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__: list[str] = []
