apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: inside-a-string
spec:
  steps:
    - select: {kind: ConfigMap}
      patch:
        in: $.data['app.yaml']
        json: [{op: replace, path: /log/level, value: debug}]
