"""Scenes and datasets in Matplotlib's figures. Tack draws the pixels, and Matplotlib all else.

Importing a module here imports Matplotlib.
"""

from tack.extras import require

require("matplotlib", "vis")
