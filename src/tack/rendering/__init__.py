"""Pictures of datasets, drawn by kernels where the data is, with no display or OpenGL.

`render` draws one dataset, `plot` puts it in a Matplotlib figure, and a `Scene` combines several.
`show` and `interact` open a live view, with the `view` extra.
Colours and colour maps by name, text, figures, JPEG and GIF need the `vis` extra, and MP4 needs
the `video` extra.
"""

from tack.rendering.actors.actor import Actor
from tack.rendering.animation import save_animation
from tack.rendering.camera import Camera
from tack.rendering.image import Image, Pick
from tack.rendering.scene import Scene
from tack.rendering.shortcuts import plot, render
from tack.rendering.showing import interact, show

__all__ = [
    "Actor",
    "Camera",
    "Image",
    "Pick",
    "Scene",
    "interact",
    "plot",
    "render",
    "save_animation",
    "show",
]
