apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  API_URL: https://api.example.org/v1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: nginx:1.26  # pinned
          envFrom:
            - configMapRef: {name: settings}
