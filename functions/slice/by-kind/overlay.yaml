apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: by-kind
spec:
  steps:
    - slice: {template: "{{.kind | lower}}/{{.metadata.name}}.yaml", kustomization: true}
