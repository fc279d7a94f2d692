apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: mirror
spec:
  steps:
    - images:
        - {name: nginx, newTag: "1.27"}
        - {registry: "*", newRegistry: mirror.example.com, keepHost: true}
