apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: prefix
spec:
  steps:
    - select: {kind: ConfigMap}
      rename: {prefix: blue-}
