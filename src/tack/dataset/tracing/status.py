"""Why a particle stopped, or why it has paused."""

from __future__ import annotations

import enum

from tack import constant


class StreamStatus(enum.IntEnum):
    """Why a streamline or a pathline ended. The numbers up to 6 are those of VTK's tracer.

    Attributes:
        LEFT_MESH: The line reached the boundary.
        STARTED_OUTSIDE: No cell holds the line's seed.
        MET_NAN: The velocity ahead is not finite.
        OUT_OF_LENGTH: The line is `max_length` long.
        OUT_OF_STEPS: The line took all its `steps`.
        STALLED: A streamline no longer moves, or has slowed to a rounding error of its top speed.
        OUT_OF_TIME: A particle in an unsteady flow is still in the mesh at the `end` time.

    Examples:
        >>> import tack.dataset as td
        >>> td.StreamStatus(5).name
        'OUT_OF_STEPS'
    """

    LEFT_MESH = 1
    STARTED_OUTSIDE = 2
    MET_NAN = 3
    OUT_OF_LENGTH = 4
    OUT_OF_STEPS = 5
    STALLED = 6
    OUT_OF_TIME = 7


WAITING = constant(253)
"""The status of a particle that needs the flow at a position which its piece does not hold."""

FOUND, NOT_FOUND = constant(254), constant(255)
"""The answers: the particle has been sent to the piece that holds the position, or none does."""
