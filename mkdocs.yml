site_name: kriging
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false

nav:
  - Home: index.md
  - Installing: installing.md
  - The command: command.md
  - Reading files: files.md
  - Writing files: writing.md
  - Saved models: saved-models.md
  - Fitting and mapping: guide.md
  - Blocks and polygons: areas.md
  - Coordinate systems: coordinates.md
  - The automatic model: automatic.md
  - Rain, counts, non-detects and directions: distributions.md
  - Outliers: outliers.md
  - Local variance: local-variance.md
  - Lines and tracks: lines.md
  - Variograms and cross-validation: checking.md
  - Covariate rasters: covariates.md
  - Several variables: variables.md
  - Volumes and time: volumes-and-time.md
  - Simulation: simulation.md
  - Large data: large-data.md
  - Gaussian processes: gaussian-processes.md
  - Your own kernel: custom-kernels.md
  - Coming from another tool: other-tools.md
  - Kernels and conventions: conventions.md
  - Limits: limits.md
  - API reference: reference.md
  - Performance: performance.md
  - Variance maps: variance-maps.md
  - Architecture: architecture.md

validation:
  anchors: warn
  omitted_files: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false
            docstring_style: numpy
            docstring_options:
              warnings: false
            docstring_section_style: list
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
            show_bases: false
