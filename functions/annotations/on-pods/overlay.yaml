apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: on-pods
spec:
  steps:
    - annotations: {set: {example.com/scrape: "true"}, includeTemplates: true}
