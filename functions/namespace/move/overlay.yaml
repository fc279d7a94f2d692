apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: move
spec:
  steps:
    - namespace: {name: prod, ignore: [$.data.TITLE]}
