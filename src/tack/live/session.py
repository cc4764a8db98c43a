"""A view's state, and its answers to the page. With a communicator, all ranks use it together.

A message from the page has a `type`, which names the method here that takes it. A reply has only
what has changed, and perhaps a frame.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tack.dataset.ranks import rank_and_size, together
from tack.live.content import Content
from tack.live.controls import controls_of, is_number
from tack.live.drafts import Drafter
from tack.live.inbox import MOST_CLIENTS
from tack.live.navigation import Navigator
from tack.live.picking import readout
from tack.live.plan import Plan
from tack.live.python_code import python_code
from tack.live.shell_code import shell_code
from tack.live.staging import Held, held_by, staged
from tack.live.subjects import Settings, Subject
from tack.notices import collected_warnings
from tack.rendering import Camera, Image
from tack.rendering.options import checked_size
from tack.rendering.png import encode_png
from tack.rendering.scene import stage_of

LARGEST_SIDE = 4096
"""The most pixels across a view's picture."""

_SIDES = {
    "+x": (0, 0),
    "-x": (180, 0),
    "+y": (90, 0),
    "-y": (-90, 0),
    "+z": (-90, 90),
    "-z": (-90, -90),
    "home": None,
}

Message = Mapping[str, Any]


class Reply(NamedTuple):
    """What goes to every page. A frame is a PNG at rest, and else a JPEG."""

    state: dict[str, Any]
    frame: bytes = b""


@dataclass(frozen=True)
class Setup:
    """How a view starts.

    Attributes:
        size: The picture's size, or None to follow the largest page that is on show.
        angles: The azimuth and elevation from which to frame the data, if there is no `camera`.
        page: Options for the page: `play`, `fps`, `orbit` and `filename`.
    """

    size: tuple[int, int] | None = None
    camera: Camera | None = None
    shadows: bool = False
    angles: tuple[float, float] | None = None
    parallel: bool = False
    page: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.size is not None and max(checked_size(self.size)) > LARGEST_SIDE:
            raise ValueError(f"a view's size is at most {LARGEST_SIDE:,} pixels each way")


class Session:
    """Making one draws the first picture, so it raises whatever is wrong with the options.

    Attributes:
        image: The latest picture at rest.
        is_rough: Whether the latest frame is a draft.
    """

    def __init__(self, subject: Subject, setup: Setup) -> None:
        self._subject, self._setup, self._drafter = subject, setup, Drafter()
        self._size = checked_size(setup.size or (800, 600))
        self._navigator = Navigator(setup.camera, setup.angles, setup.parallel)
        self._shadows, self._state = bool(setup.shadows), dict[str, Any]()
        self._plan, self._held = Plan(), list[Held]()
        self._is_stale, self.is_rough = True, False
        self._page_sizes: dict[str, tuple[int, int]] = {}
        self._clicked: list[float] | None = None
        settings = subject.first()
        self.comm = settings.content.comm
        self._adopt(settings)
        self._settle()

    @property
    def camera(self) -> Camera:
        return self._navigator.camera(self._stage, self._size)

    def still(self) -> Reply:
        """The picture at rest."""
        self._settle()
        return Reply({"format": "png", "size": self._size}, self._png)

    def answer(self, messages: Sequence[Message], content: Content | None = None) -> Reply:
        """Take any new content and all the messages, and then draw at most one frame."""
        self._state, self._owes_still = {}, False
        if content is not None:
            with self._reporting():
                self._adopt(self._settings.with_content(content))
        for message in messages:
            with self._reporting():
                name = f"_on_{message.get('type')}"
                if not hasattr(self, name):
                    raise ValueError("the view was sent a message that it does not know")
                getattr(self, name)(message)
        is_moving = bool(messages and messages[-1].get("moving")) and not self._owes_still
        reply = Reply({})
        with self._reporting():
            if is_moving and self._is_stale:
                self.is_rough = True
                frame = self._drafter.draw(self._stage, self.camera, self._size)
                reply = Reply({"format": "jpeg", "size": self._size, "pick": None}, frame)
            elif self._is_stale or self._owes_still:
                self.is_rough = False
                reply = self.still()
                self._read_values()
        return Reply(self._state | reply.state, reply.frame)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        """Whatever goes wrong, even in a user's function, is said in the page."""
        try:
            with together(self.comm):
                yield
        except Exception as error:
            text = str(error.args[0] if isinstance(error, KeyError) and error.args else error)
            is_told = isinstance(error, ValueError | KeyError | OSError) and text
            text = text if is_told else f"{type(error).__name__}: {text}"
            self._state["error"] = "\n".join([text[:2000], *getattr(error, "__notes__", ())])
            self._describe()

    def _adopt(self, settings: Settings, warnings: Sequence[str] = ()) -> None:
        """Make the scene of some settings. After an error, nothing has changed.

        Args:
            warnings: Those that came of loading the content, as from a user's function.
        """
        plan = Plan(self._plan)
        with collected_warnings() as notes:
            self._subject.compose(settings.content, plan)
            scene, held = staged(plan, [*self._held, *held_by(settings.content)])
            controls = controls_of(self._subject, settings, plan, scene.actors)
            stage = stage_of(scene)
            is_empty = stage.data_bounds.is_empty
        self._settings, self._plan, self._held, self._stage = settings, plan, held, stage
        # A filter's warnings explain an empty result, unless they are about fields.
        emptied = [each for each in plan.sources if each.step and not each.data.num_points]
        notes = [
            *(note for each in emptied for note in each.notes if "left out" not in note),
            *notes,
        ]
        notes += [note for note in warnings if "left out" not in note]
        if not notes and (emptied or is_empty):
            notes = [f"The {emptied[0].name} is empty." if emptied else "There is nothing to show."]
        self._controls, self._notes, self._is_stale = controls, [*dict.fromkeys(notes)], True
        self._describe()

    def _describe(self) -> None:
        self._state |= {
            "controls": [control.looks for control in self._controls.values()],
            "notes": self._notes,
            "parallel": self._navigator.is_parallel,
            "shadows": self._shadows,
        }

    def _settle(self) -> None:
        if self._is_stale:
            self.image = self._picture(ids=False)
            is_first = rank_and_size(self.comm)[0] == 0
            self._png, self._is_stale = encode_png(self.image.numpy()) if is_first else b"", False

    def _picture(self, *, ids: bool) -> Image:
        with collected_warnings() as notes:
            image = self._stage.picture(self.camera, self._size, self._shadows and not ids, ids)
        self._state["notes"] = [*dict.fromkeys([*self._notes, *notes])]
        return image

    def _read_values(self) -> None:
        """Say what the clicked pixel shows now. Every frame at rest comes with this."""
        self._state["pick"] = found = None
        if self._clicked:
            (x, y), (width, height) = self._clicked, self._size
            if pick := self._picture(ids=True).pick(int(x * width), int(y * height)):
                source = next(each.call.source for each in self._held if each.actor is pick.actor)
                assert source
                found = readout(pick, source, self.camera, height)
            self._state["pick"] = {"x": x, "y": y, "found": found}

    def _follow_pages(self) -> None:
        size = max(self._page_sizes.values(), key=math.prod, default=self._size)
        if self._setup.size is None and size != self._size:
            self._size, self._is_stale, self._clicked = size, True, None

    def _moved(self) -> Navigator:
        """The navigator, with its camera in place, for a change that needs a new frame."""
        self._navigator.camera(self._stage, self._size)
        self._is_stale, self._clicked = True, None
        return self._navigator

    def _on_hello(self, _: Message) -> None:
        background = [round(255 * x) for x in self._stage.background[:3]]
        self._state |= {"title": self._subject.name, "page": self._setup.page or {}}
        self._state["background"], self._owes_still = background, True
        self._describe()

    def _on_rest(self, _: Message) -> None:
        """The movement has ended."""

    def _on_size(self, message: Message) -> None:
        width, height = _numbers(message, "width", "height", limit=LARGEST_SIDE)
        own = {str(message.get("client")): checked_size((int(width), int(height)))}
        self._page_sizes = dict([*(self._page_sizes | own).items()][-MOST_CLIENTS:])
        self._follow_pages()

    def _on_leave(self, message: Message) -> None:
        """A page is closed or hidden."""
        self._page_sizes.pop(str(message.get("client")), None)
        self._follow_pages()

    def _on_orbit(self, message: Message) -> None:
        self._moved().orbit(*_numbers(message, "x", "y"))

    def _on_pan(self, message: Message) -> None:
        self._moved().pan(*_numbers(message, "x", "y"))

    def _on_zoom(self, message: Message) -> None:
        octaves, x, y = _numbers(message, "by", "x", "y")
        self._moved().zoom(2**octaves, x, y)

    def _on_look(self, message: Message) -> None:
        side = str(message.get("side"))
        if side == "fit":
            self._moved().fit(self._stage, self._size)
        elif side in _SIDES:
            self._moved().look_from(_SIDES[side])
        else:
            raise ValueError(f"a view is from {', '.join(_SIDES)} or fit")

    def _on_parallel(self, message: Message) -> None:
        self._moved().set_parallel(bool(message.get("value")))
        self._describe()

    def _on_shadows(self, message: Message) -> None:
        self._shadows, self._is_stale = bool(message.get("value")), True
        self._describe()

    def _on_set(self, message: Message) -> None:
        # A control may have gone while its message was on the way.
        if control := self._controls.get(str(message.get("id"))):
            with collected_warnings() as notes:
                settings = control.set(message.get("value"))
            self._adopt(settings, notes)
            self._state["error"] = ""

    def _on_pick(self, message: Message) -> None:
        """`x` and `y` are fractions of the picture's width and height."""
        self._clicked = _numbers(message, "x", "y")
        self._read_values()
        if not self._state["pick"]["found"]:
            self._clicked = None

    def _on_unpick(self, _: Message) -> None:
        self._clicked = self._state["pick"] = None

    def _on_save(self, message: Message) -> None:
        self._state["save"], self._owes_still = {"for": message.get("client")}, True

    def _on_code(self, message: Message) -> None:
        shot = self.camera, self._size, self._shadows
        arguments, remark = self._subject.command(self._settings, self._plan)
        shell = shell_code(arguments, *shot)
        self._state["code"] = {
            "for": message.get("client"),
            "python": python_code(self._plan, *shot),
            "shell": shell,
            "remark": "Move the camera to get a command." if arguments and not shell else remark,
        }


def _numbers(message: Message, *names: str, limit: float = 100) -> list[float]:
    for name in names:
        if not (is_number(message.get(name)) and abs(message[name]) <= limit):
            raise ValueError(f"{name} must be a number of at most {limit:,}")
    return [message[name] for name in names]
