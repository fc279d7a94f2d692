apiVersion: v1
items:
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"v1","kind":"Service","metadata":{"name":"web"}}
    creationTimestamp: "2026-01-05T10:00:00Z"
    name: web
    resourceVersion: "412"
    uid: 00000000-0000-4000-8000-000000000001
  spec:
    clusterIP: 10.96.0.20
    clusterIPs:
    - 10.96.0.20
    ports:
    - port: 80
  status:
    loadBalancer: {}
kind: List
