apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: restart
spec:
  steps:
    - checksum: {}
