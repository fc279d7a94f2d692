apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  API_URL: https://api.example.org/v1
---
apiVersion: v1
kind: Pod
metadata:
  name: smoke
  annotations:
    helm.sh/hook: test
