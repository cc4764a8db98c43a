"""Pictures of datasets, drawn by kernels where the data is, with no display or OpenGL.

`render` draws one dataset, and a `Scene` combines several. Colours and colour maps by name, text,
JPEG and GIF need the `vis` extra, and MP4 needs the `video` extra.
"""

from tack.rendering.animation import save_animation
from tack.rendering.camera import Camera
from tack.rendering.image import Image
from tack.rendering.scene import Scene, render

__all__ = ["Camera", "Image", "Scene", "render", "save_animation"]
