apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: domain
spec:
  steps:
    - replace: {pattern: '(\w+)\.example\.org', with: $1.example.com, path: $.data}
