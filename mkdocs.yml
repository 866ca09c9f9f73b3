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
  name: material
  font: false  # it would be fetched from another server
  palette: {primary: white, accent: blue}
  icon: {logo: material/dna}
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow, toc.integrate]
extra:
  generator: false

plugins:
  - search:
      separator: '[\s,:;!=\[\]()"`/|]+|\.(?!\w)|--'  # --time-unit and genes.csv each stay one word
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            preload_modules: [survsel]
            extensions: [docs/built_docstrings.py]
            docstring_section_style: list
            separate_signature: true
            merge_init_into_class: true
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            members: false

markdown_extensions:
  - toc: {permalink: true, toc_depth: 4}
  - pymdownx.arithmatex: {generic: true, inline_syntax: [dollar], block_syntax: [dollar]}
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - installation.md
      - Tutorial: tutorial.md
      - examples.md
      - glossary.md
  - Tasks:
      - inputs.md
      - datasets.md
      - select.md
      - cohorts.md
      - apply.md
      - assay.md
      - knn.md
  - Results:
      - validation.md
      - genes.md
      - clinic.md
      - checks.md
      - report.md
      - outputs.md
      - signatures.md
  - Your own code:
      - reference.md
      - r.md
      - estimators.md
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
  - Project:
      - architecture.md
      - CHANGELOG.md
