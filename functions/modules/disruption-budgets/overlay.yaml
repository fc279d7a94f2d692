apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: disruption-budgets
spec:
  params:
    maxUnavailable:
      type: string
      default: "1"
      description: How many pods a node drain may evict at once, as a number or a percentage.
  steps:
    - select:
        group: apps
        kind: [Deployment, StatefulSet]
        cel: object.spec.replicas > 1
      optional: true
      add:
        resources:
          - apiVersion: policy/v1
            kind: PodDisruptionBudget
            metadata:
              name: ${{ object.metadata.name }}
              # With the `?`, the key is left out if the workload has no namespace.
              namespace: ${{ object.metadata.?namespace }}
            spec:
              maxUnavailable: ${{ params.maxUnavailable }}
              selector: ${{ object.spec.selector }}
