"""xarray's datasets as Tack's, and back, by the CF conventions. They need the `xarray` extra."""

# `times` finds the steps, and `variables` sorts a step's arrays onto the grids that `coordinates`
# finds. `meshes` builds each grid: `flat` or on a `globe`, from `axes` or `layers`.
from tack.interop.xarray.exporting import dataset_to_xarray
from tack.interop.xarray.importing import xarray_to_dataset

__all__ = ["dataset_to_xarray", "xarray_to_dataset"]
