apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: clean-export
spec:
  steps:
    # Turns the output of `kubectl get -o yaml` into manifests that can be applied elsewhere.
    - optional: true
      delete:
        path:
          - $.status
          - $.metadata['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink']
          - $.metadata.annotations['kubectl.kubernetes.io/last-applied-configuration', 'deployment.kubernetes.io/revision']
          - $.spec.template.metadata.creationTimestamp
    - optional: true
      delete: {path: "$.metadata[?length(@) == 0]"}
    - select: {kind: Service}
      optional: true
      delete: {path: ["$.spec[?@ == $.spec.clusterIP && @ != 'None']", $.spec.clusterIPs]}
