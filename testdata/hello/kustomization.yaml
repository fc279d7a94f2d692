resources: [app.yaml]
transformers: [overlay.yaml]
