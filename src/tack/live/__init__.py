"""Live views: Tack draws where the data is, and a notebook or a browser gets only pixels.

`tack.rendering.show` and `interact` open one. It needs the `view` extra.
"""

# From the data to the page:
# - `subjects` and `functions` load `content`, whose layers have `cuts` and other steps.
# - `controls` change the settings, from which a `plan` follows. `staging` makes its scene, and
#   `python_code` and `shell_code` print it.
# - A `session` answers the page with `navigation`, `drafts` (of `proxies`) and `picking`.
# - `view` runs a session on what its `inbox` gathers from the `server` or the `widget`, both of
#   which show the `page`.

from tack.live.view import LiveView

__all__ = ["LiveView"]
