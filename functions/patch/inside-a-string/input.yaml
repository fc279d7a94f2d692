apiVersion: v1
kind: ConfigMap
metadata:
  name: app
data:
  app.yaml: |
    log:
      level: info  # or debug
