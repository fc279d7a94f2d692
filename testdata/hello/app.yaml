apiVersion: v1
kind: Service
metadata: {name: web, namespace: vendor}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: vendor}
spec:
  replicas: 1  # enough for a demo
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.com/web:2.4
          args: ["--self=http://web.vendor.svc"]
