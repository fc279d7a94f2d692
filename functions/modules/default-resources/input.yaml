apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: bare
      image: example.com/web:1
    - name: limited
      image: example.com/cache:1
      resources:
        limits:
          memory: 32Mi
    - name: sized
      image: example.com/worker:1
      resources:
        requests: {cpu: "1", memory: 1Gi}
