"""The input decks of Abaqus and CalculiX."""

from __future__ import annotations

from tack.interop.host.importing import to_dataset
from tack.io.formats.abaqus.assembly import assemble
from tack.io.formats.abaqus.keywords import keywords_in
from tack.io.loaders import Format

FORMAT = Format.of_one_mesh(
    lambda path: assemble(keywords_in(path)), to_dataset, has_other_files=True
)
