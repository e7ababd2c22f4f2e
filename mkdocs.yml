site_name: bcus-zoo
site_description: A PyTorch Lightning model zoo for breast-cancer ultrasound
copyright: For research, not a medical device.
use_directory_urls: false  # so that the pages open from a folder, with no server
exclude_docs: /tools/
not_in_nav: /source/
hooks: [docs/tools/source_pages.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # its fonts would come from Google
  icon:
    logo: material/waveform
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    primary: blue grey
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_section_style: list
            extensions: [docs/tools/fenced_examples.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Getting started: index.md
  - Examples: examples.md
  - Your own data:
      - Folders, tables and DICOM: data.md
      - The scan area: scan-area.md
      - Leaks and splits: leaks.md
      - The phantom: phantom.md
  - Using it:
      - Shipped weights: weights.md
      - Predicting: predicting.md
      - Training: training.md
      - Evaluation: evaluation.md
      - Several GPUs: scaling.md
      - Deployment: deployment.md
      - Extending: extending.md
  - Models:
      - LesionZoom: models/lesion-zoom.md
      - Backbone: models/backbone.md
      - RPF-ELD: models/rpf-eld.md
      - EfficientDet: models/efficientdet.md
      - Dual-modal: models/dual-modal.md
      - SLIC and shape SVMs: models/slic-svm.md
  - Reference:
      - Results: results.md
      - Performance: performance.md
      - Architecture: architecture.md
      - API: api.md
