"""Makes the scene of a plan, with the actors of the plan before it as far as they serve."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tack.live.content import Content
from tack.live.plan import Call, Plan, are_same, defaults_of
from tack.rendering import Actor, Scene
from tack.rendering.scene import add_actor


class Held(NamedTuple):
    """An actor, the call that it answers, and how many default colours were taken before it."""

    call: Call
    actor: Actor
    colors_taken: int = 0


def held_by(content: Content) -> list[Held]:
    """The actors that came with a user's scene."""
    found = []
    for layer in content.layers:
        if layer.actor and layer.actor.visible:
            method, options = type(layer)(layer.name, layer.source, layer.given).call()
            found.append(Held(Call(method, layer.source, options), layer.actor))
    return found


def staged(plan: Plan, earlier: Iterable[Held]) -> tuple[Scene, list[Held]]:
    scene, held, spare, taken = Scene(**plan.options), [], [*earlier], 0
    for call in plan.calls:
        if call.source is None:
            getattr(scene, call.method)(**call.options)
            continue
        if actor := _reused(call, taken, spare):
            add_actor(scene, actor)
        else:
            getattr(scene, call.method)(call.source.data, **call.options)
        held.append(Held(call, scene.actors[-1], taken))
        taken += call.method == "add" and "color" not in call.options
    return scene, held


def _reused(call: Call, colors_taken: int, spare: list[Held]) -> Actor | None:
    """A copy of a spare actor of the same data, with the call's options. It is then not spare."""
    for number, each in enumerate(spare):
        is_alike = each.call.source is call.source and each.call.method == call.method
        if is_alike and each.colors_taken == colors_taken:
            changes = _changes(call.method, each.call.options, call.options)
            # A volume of data with no solids is a surface, which has other options.
            is_surface = call.method == "add_volume" and each.actor.volume is None
            if not (changes and is_surface):
                del spare[number]
                return copy.copy(each.actor).update(**changes) if changes else each.actor
    return None


def _changes(method: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    before, after = {**defaults_of(method), **old}, {**defaults_of(method), **new}
    return {name: value for name, value in after.items() if not are_same(value, before[name])}
