apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: prod
spec:
  steps:
    - namespace: {name: prod}
    - select: {kind: Deployment, name: web}
      patch:
        merge:
          spec: {replicas: 3}
    - slice: {template: "{{.kind | lower}}-{{.metadata.name}}.yaml"}
