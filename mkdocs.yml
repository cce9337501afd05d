# `make docs` builds the manual in site/. It needs no network, and opens from the file system.
site_name: evoensemble
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/

theme:
  name: readthedocs
  highlightjs: false  # it would come from the network
  navigation_depth: 2
extra_css: [style.css]

nav:
  - Start: index.md
  - Tutorials:
      - tutorials/papers.md
      - tutorials/own-method.md
      - tutorials/table.md
      - tutorials/policy.md
  - How-to:
      - how-to/data.md
      - how-to/models.md
      - how-to/evaluate.md
      - how-to/export.md
      - how-to/policies.md
      - how-to/run.md
      - how-to/extend.md
  - Concepts:
      - concepts/glossary.md
      - concepts/methods.md
      - concepts/default-model.md
      - concepts/control.md
      - concepts/statistics.md
      - results.md
      - speed.md
      - architecture.md
  - Reference:
      - reference/settings.md
      - reference/rules.md
      - reference/commands.md
      - reference/outputs.md
      - reference/api.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true, pygments_style: default}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}  # a protocol lists the arguments of a user's constructor
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            members_order: source
            filters: ["!^_"]
