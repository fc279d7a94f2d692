apiVersion: v1
kind: Namespace
metadata:
  name: ${{ params.team }}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: pods
spec:
  hard:
    pods: ${{ params.pods }}
