apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: offenders
spec:
  steps:
    - select: {kind: Deployment}
      validate:
        cel: object.spec.template.spec.containers.all(c, has(c.resources))
        message: every container needs resources
        references: true
