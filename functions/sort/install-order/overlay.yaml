apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: install-order
spec:
  steps:
    - sort: {}
