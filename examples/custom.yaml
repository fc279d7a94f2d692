apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: custom
spec:
  steps:
    - select: {kind: Deployment}
      scale: {factor: 4}
    - add: {namespaces: [red, blue]}
