site_name: Tack
site_description: Compiled Python kernels, and the meshes, filters and renderer written in them
strict: true
# Links name their files, so that the site can be read straight from the disk.
use_directory_urls: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The theme would fetch its fonts from another host.
  palette:
    primary: blue grey
  features:
    - content.code.copy
    - navigation.footer
    - navigation.top
    - toc.follow

markdown_extensions:
  - pymdownx.details
  - pymdownx.highlight
  - pymdownx.snippets:
      base_path: !relative $config_dir
      check_paths: true
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [tools/api_reference.py]
            docstring_section_style: list
            docstring_options:
              warn_missing_types: false
            filters: public
            heading_level: 3
            inherited_members: true
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_bases: false
            show_overloads: false
            show_root_heading: true
            show_source: false

nav:
  - Getting started: index.md
  - quick-reference.md
  - coming-from.md
  - User's guide:
      - guide/kernels.md
      - guide/arrays.md
      - guide/parallel.md
      - guide/algorithms.md
      - guide/backends.md
      - guide/sharing.md
      - guide/debugging.md
      - guide/cache.md
  - Visualization guide:
      - visualization/datasets.md
      - visualization/filters.md
      - visualization/expressions.md
      - visualization/sampling.md
      - visualization/time.md
      - visualization/particles.md
      - visualization/mesh-kernels.md
      - visualization/own-filters.md
      - visualization/pieces.md
      - visualization/amr.md
      - visualization/reading.md
      - visualization/scans.md
      - visualization/writing.md
      - visualization/interop.md
      - visualization/xarray.md
      - visualization/rendering.md
      - visualization/live.md
      - visualization/figures.md
      - visualization/gallery.md
      - visualization/command-line.md
  - File formats:
      - formats/vtk.md
      - formats/amr.md
      - formats/exodus.md
      - formats/cgns.md
      - formats/openfoam.md
      - formats/fluent.md
      - formats/tecplot.md
      - formats/xdmf.md
      - formats/med.md
      - formats/gmsh.md
      - formats/abaqus.md
      - formats/nastran.md
      - formats/surfaces.md
      - formats/scans.md
      - formats/others.md
  - Tutorials:
      - tutorials/kernels.md
      - tutorials/datasets.md
  - Contracts:
      - contracts/language.md
      - contracts/math.md
      - contracts/runtime.md
      - contracts/capabilities.md
      - contracts/conformance.md
  - API reference:
      - api/tack.md
      - tack.math: api/math.md
      - tack.random: api/random.md
      - tack.arrays: api/arrays.md
      - tack.algorithms: api/algorithms.md
      - api/dataset.md
      - api/filters.md
      - api/toolkit.md
      - tack.rendering: api/rendering.md
      - tack.live: api/live.md
      - tack.io: api/io.md
      - api/interop.md
  - performance.md
  - glossary.md
  - Developer's guide:
      - developing/working.md
      - developing/compiler.md
      - developing/operation.md
      - developing/backend.md
      - developing/shape.md
      - developing/filter.md
  - Design:
      - design/specialization.md
      - design/numbers.md
      - design/parallel.md
      - design/backends.md
      - design/safety.md
      - design/memory.md
      - design/datasets.md
      - design/pieces.md
      - design/amr.md
      - design/time.md
      - design/renderer.md
      - design/live.md
