resources:
  - ../platform/base
transformers:
  - overlay.yaml
