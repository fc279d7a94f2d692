apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: every-pod
spec:
  steps:
    - patch:
        at: podSpec
        merge: {tolerations: [{$patch: append}, {key: spot, operator: Exists}]}
