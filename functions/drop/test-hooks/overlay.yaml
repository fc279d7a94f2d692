apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: test-hooks
spec:
  steps:
    - select: {annotations: {helm.sh/hook: "*test*"}}
      drop: {}
