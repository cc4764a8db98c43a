"""Prints a plan as Python. Names and text appear only as quoted strings, and never in comments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tack.live.plan import Plan, Source, literal
from tack.rendering import Camera
from tack.rendering.camera import is_orbiting

_WIDTH = 88


def python_code(plan: Plan, camera: Camera, size: tuple[int, int], shadows: bool) -> str:
    """A program that draws the plan into view.png."""
    program = _Program()
    for each in filter(None, (call.source for call in plan.calls)):
        program.variable(each)
    program.call("picture = Scene", [], plan.options)
    for method, source, options in plan.calls:
        program.call(f"picture.{method}", [program.variable(source)] if source else [], options)
    if is_orbiting(camera):
        program.borrowed["camera"] = None
    else:
        lens = {"fov": camera.fov} | ({"parallel": True} if camera.parallel else {})
        place = {"position": camera.position, "look_at": camera.look_at, "up": camera.up}
        program.call("camera = Camera", [], place | lens)
    light = {"shadows": True} if shadows else {}
    program.call("image = picture.render", ["camera=camera"], {"size": size} | light)
    body = "\n".join([*program.lines, "image.save('view.png')"])
    needs = {
        "copy.copy": "import copy\n",
        "= tack.": "import tack",
        "td.": "import tack.dataset as td",
    }
    imports = [line for sign, line in needs.items() if sign in body]
    imports.append("from tack.rendering import Camera, Scene")
    remark = f"# As given to the view: {', '.join(program.borrowed)}\n" * bool(program.borrowed)
    return "\n".join(imports) + f"\n\n{remark}{body}\n"


class _Program:
    """Lines of Python. `borrowed` has the variables that they take from the user's program."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.borrowed: dict[str, None] = {}
        self._names: dict[Source, str] = {}

    def call(self, start: str, arguments: Sequence[str], options: Mapping[str, Any]) -> None:
        items = [*arguments, *(f"{name}={self._value(name, v)}" for name, v in options.items())]
        line = f"{start}({', '.join(items)})"
        broken = "".join([f"{start}(\n", *(f"    {item},\n" for item in items), ")"])
        self.lines.append(line if len(line) <= _WIDTH else broken)

    def variable(self, source: Source) -> str:
        """The name of a source, after the lines that make it."""
        if source not in self._names:
            parent = self.variable(source.parent) if source.parent else ""
            stem = {"slice": "section"}.get(source.name, source.name)
            taken, name, number = set(self._names.values()), stem, 1
            while name in taken:
                name = f"{stem}_{(number := number + 1)}"
            self._names[source] = name
            if source.step and source.parent:
                self.lines.append(source.step.python(source.parent.data, parent, name))
            elif source.code:
                self.lines.append(f"{name} = {source.code}")
            else:
                self.borrowed[name] = None
        return self._names[source]

    def _value(self, name: str, value: Any) -> str:
        if (text := literal(value)) is None:
            self.borrowed[name] = None
        return text or name
