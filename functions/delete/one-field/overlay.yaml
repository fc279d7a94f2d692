apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: one-field
spec:
  steps:
    - select: {kind: Deployment}
      delete: {path: $..envFrom}
