apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: default-deny
spec:
  params:
    policyTypes:
      type: array
      default: [Ingress]
      description: What to deny. With Egress, pods also need a policy that allows DNS.
  steps:
    - select: {group: "", kind: Namespace}
      except: {name: kube-*}
      optional: true
      add:
        resources:
          - apiVersion: networking.k8s.io/v1
            kind: NetworkPolicy
            metadata:
              name: default-deny
              namespace: ${{ object.metadata.name }}
            spec:
              podSelector: {}
              policyTypes: ${{ params.policyTypes }}
