# The usual steps, for a profile-guided build to learn from.
apiVersion: krm-overlay.dev/v1
kind: Overlay
spec:
  steps:
    - namespace: {name: prod}
    - select: {kind: Deployment}
      patch: {merge: {spec: {replicas: 3}}}
    - patch: {at: podSpec, merge: {nodeSelector: {pool: shop}}}
    - select: {kind: Service}
      set: {path: "$.spec.ports[0].port", value: 8443}
    - delete: {path: $..targetPort}
    - rename: {suffix: -eu}
    - labels: {set: {env: prod}, includeSelectors: true}
    - annotations: {set: {example.com/owner: sales}}
    - images: [{registry: example.com, newRegistry: mirror.example.org}]
    - replace: {pattern: cart, with: basket}
    - checksum: {}
    - sort: {}
    - select: {kind: Service}
      validate: {cel: "object.spec.ports.all(each, each.port > 1024)"}
