apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: with-selectors
spec:
  steps:
    - labels: {set: {team: red}, includeSelectors: true}
