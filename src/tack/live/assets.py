"""The page's files, which the server and the widget share."""

from importlib import resources

_SCRIPTS = "dom.js", "controls.js", "gestures.js", "link.js", "view.js"


def text_of(name: str) -> str:
    return resources.files("tack.live").joinpath("page", name).read_text("utf-8")


def script(entry: str) -> str:
    """The page as one module that ends with `entry`, since a widget's can import no other."""
    return "\n".join(map(text_of, (*_SCRIPTS, entry)))
