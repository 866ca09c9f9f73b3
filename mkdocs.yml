site_name: survsel
site_description: Short prognostic gene lists, with honest figures for how well they predict
use_directory_urls: false  # so that the site also works straight from the disk
exclude_docs: |
  /*.py
  /images/*.py
  __pycache__
extra_css: [site.css]
hooks: [docs/site_hooks.py]

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another server
  navigation_depth: 2

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            preload_modules: [survsel]
            extensions: [docs/built_docstrings.py]
            separate_signature: true
            merge_init_into_class: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members: false

markdown_extensions:
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Tasks:
      - inputs.md
      - select.md
      - cohorts.md
      - apply.md
      - r.md
      - estimators.md
      - knn.md
  - Results:
      - validation.md
      - checks.md
      - report.md
      - outputs.md
      - signatures.md
  - Method:
      - method.md
      - results.md
      - derivation.md
      - cox.md
      - benchmarks.md
  - The search:
      - optimizers.md
      - extending.md
      - studies.md
      - reproduction.md
  - Reference:
      - glossary.md
      - reference.md
      - api.md
      - datasets.md
      - examples.md
      - clusters.md
      - architecture.md
      - CHANGELOG.md
