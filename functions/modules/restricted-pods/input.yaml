apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: bare
      image: example.com/web:1
    - name: partly-hardened
      image: example.com/cache:1
      securityContext:
        capabilities:
          drop: [NET_RAW]
---
apiVersion: v1
kind: Pod
metadata: {name: needs-root}
spec:
  containers:
    - name: agent
      image: example.com/agent:1
      securityContext: {privileged: true, runAsUser: 0}
---
apiVersion: v1
kind: Pod
metadata: {name: windows}
spec:
  os: {name: windows}
  containers:
    - name: server
      image: example.com/server:1
