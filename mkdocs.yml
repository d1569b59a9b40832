site_name: polycarve
site_description: Turn a table into a few readable rules that are the model
use_directory_urls: false # so that the built site also opens from a folder
exclude_docs: "*.py"

theme:
  name: readthedocs
  navigation_depth: 3
  highlightjs: false # it would come from a CDN
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false # read_table documents its **options one by one
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Getting started: index.md
  - Tutorials:
      - "Analyst: a scorecard": tutorials/analyst.md
      - "Embedded engineer: firmware": tutorials/embedded.md
      - "Optimiser: the cheapest mix": tutorials/engineer.md
  - Guides:
      - The shell: shell.md
      - Tables: tables.md
      - Fitting: fitting.md
      - Predicting a number: regression.md
      - Reading and editing a model: rules.md
      - Validation: validation.md
      - Explanations: explanations.md
      - The report and the tour: report.md
      - Pictures: pictures.md
      - Exporting: export.md
      - SQL: sql.md
      - Excel and PMML: spreadsheets.md
      - Microcontrollers: microcontrollers.md
      - Optimisation: optimisation.md
      - Large tables and clusters: large-tables.md
  - Background:
      - How the learner works: learner.md
      - Architecture: architecture.md
      - Threshold networks: networks.md
      - Hopfield and Boltzmann: memory.md
  - Reference:
      - Python: reference/polycarve.md
      - Commands and flags: reference/commands.md
      - Cells and file formats: reference/tables.md
      - The grammar of rule text: reference/rule-text.md
      - The model file: file-format.md
      - Measures and splits: reference/measures.md
      - What each export gives: reference/exports.md
      - Searches and solvers: reference/solvers.md
      - Pictures and pages: reference/pictures.md
      - Circuits and memory: reference/networks.md
  - Benchmarks:
      - Accuracy and speed: benchmarks.md
      - Predicting: benchmarks/predicting.md
      - Every feature: benchmarks/everything.md
      - Reading tables: benchmarks/reading.md
      - Large tables: benchmarks/large.md
      - Explanations: benchmarks/explanations.md
      - Exports: benchmarks/exports.md
      - Optima: benchmarks/optimum.md
      - Microcontrollers: benchmarks/microcontrollers.md
      - Pictures: benchmarks/pictures.md
      - Circuits: benchmarks/circuits.md
      - Memory: benchmarks/memory.md
      - Four claims about networks: claims.md
