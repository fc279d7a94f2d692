apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: config-map
spec:
  steps:
    - add:
        configMap: {name: flags, literals: [debug=no]}
