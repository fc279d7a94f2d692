apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: sed
spec:
  steps:
    - exec: {command: [sed, 's/example.org/example.com/']}
