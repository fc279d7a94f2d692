apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: prod
  annotations:
    config.kubernetes.io/function: |
      container: {image: "localhost/krm-overlay:dev"}
spec:
  steps:
    - namespace: {name: prod}
    - select: {kind: Deployment, name: web}
      patch:
        merge:
          spec: {replicas: 3}
