apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: limit
spec:
  steps:
    - select: {kind: Deployment}
      set:
        path: $..containers[?@.name == 'web'].resources.limits.memory
        value: 1Gi
