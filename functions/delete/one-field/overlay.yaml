apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: one-field
spec:
  steps:
    - delete: {path: $..envFrom}
