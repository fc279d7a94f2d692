apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: merge
spec:
  steps:
    - select: {kind: Deployment, name: web}
      patch:
        merge:
          spec: {replicas: 3}
