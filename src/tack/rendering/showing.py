"""`show` and `interact`, which open a live view. The view itself is a higher layer's."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tack.dataset import Series
    from tack.dataset.model.collective import AnyDataSet
    from tack.live import LiveView
    from tack.rendering.camera import Camera
    from tack.rendering.scene import Scene


def show(
    data: AnyDataSet | Series | Scene,
    *,
    size: tuple[int, int] | None = None,
    camera: Camera | None = None,
    shadows: bool = False,
    block: bool | None = None,
    browser: bool = True,
    port: int = 0,
    **options: Any,
) -> LiveView:
    """Open a live view: a widget in a notebook, and elsewhere a page whose address is printed.

    It needs the `view` extra. The picture at rest is the one that `render` draws.

    Args:
        data: A dataset or its pieces, a series or a scene. With a communicator, all ranks make
            this call.
        size: The picture's width and height, each up to 4,096. By default it fills the view.
        camera: Where the camera starts. By default, the data fills the picture.
        shadows: Whether the picture at rest has shadows and ambient occlusion.
        block: Whether to return only when the tab is closed or Ctrl-C is pressed. By default a
            script does, and an interactive prompt does not. A notebook never does.
        browser: Whether to open the page in the default browser.
        port: The port to serve the page on. By default, any that is free.
        **options: For a dataset or a series, any other option of `render`, such as `color`.

    Returns:
        The view, whose `update` shows new data.

    Raises:
        KeyError: `color` is neither a field's name nor a colour's.
        ValueError: An option is out of its range.
        OSError: The port is in use.

    Examples:
        >>> import tack.dataset as td
        >>> with td.wavelet().show(color="RTData", block=False, browser=False) as view:
        ...     view.image()  # doctest: +ELLIPSIS
        http://127.0.0.1:...
        <Image of 800 × 600 pixels>
    """
    opening = {"block": block, "browser": browser, "port": port}
    view: LiveView = _opening().show(
        data, size=size, camera=camera, shadows=shadows, **opening, **options
    )
    return view


def interact(
    function: Callable[..., AnyDataSet | Scene],
    options: Mapping[str, Any] | None = None,
    /,
    **controls: Any,
) -> LiveView:
    """Open a live view of what a function returns, with a control for each of some arguments.

    The function runs in the view's thread whenever a control changes. If it raises an error, the
    view says so and keeps its last picture. A control starts at the parameter's default, if any.

    Args:
        function: It returns a dataset or a scene.
        options: Those of `show`, such as `{"color": "T"}`.
        **controls: `(low, high)` or `(low, high, step)` gives a slider, of whole numbers if these
            are. So does a number, from 0 to twice itself. A list or a dict gives a menu, True or
            False a switch, and text a box to type in.

    Returns:
        The view.

    Raises:
        TypeError: The function does not take these arguments, or returns something else.
        ValueError: A control is of none of these forms.

    Examples:
        >>> import tack.dataset as td
        >>> def surface(level):
        ...     return td.contour(td.wavelet(), "RTData", level)
        >>> options = {"color": "z", "block": False, "browser": False}
        >>> tack.rendering.interact(surface, options, level=(50, 250)).close()  # doctest: +ELLIPSIS
        http://127.0.0.1:...
    """
    if not isinstance(options, Mapping | None):
        raise TypeError(f"options must be a dict of show's options, not {type(options).__name__}")
    view: LiveView = _opening().interact(function, options or {}, controls)
    return view


def _opening() -> Any:
    return importlib.import_module("tack.live.opening")
