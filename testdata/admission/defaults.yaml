# Resources that leave out what the API server fills in, or set what it drops.
apiVersion: v1
kind: Pod
metadata: {generateName: bare-, labels: {}, annotations: {}}
spec:
  hostNetwork: true
  hostPID: false
  serviceAccount: old-name
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
  volumes: [{name: unspecified}, {name: host, hostPath: {path: /a}}]
  containers:
    - name: c
      image: web
      imagePullPolicy: ""
      args: []
      env: [{name: EMPTY, value: ""}]
      ports: [{containerPort: 80}]
      resources: {limits: {cpu: 0.5, memory: 1.5Gi}, requests: {memory: "1e6"}}
      securityContext: {privileged: false}
      livenessProbe: {httpGet: {port: 80}, periodSeconds: 0}
      readinessProbe: {grpc: {port: 80}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: bare}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "web:1"}]}}
status: {replicas: 3}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: bare}, spec: &workload {
      selector: {matchLabels: {a: b}},
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: "web:1"}]}}}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: bare}, spec: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: bare}, spec: *workload}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: typed}, spec: {<<: *workload, updateStrategy: {type: RollingUpdate}}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: recreate}, spec: {<<: *workload, replicas: 0, strategy: {type: Recreate}}}
  - {apiVersion: v1, kind: ReplicationController, metadata: {name: bare}, spec: {template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: web}]}}}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: bare}, spec: &job {template: {spec: {restartPolicy: Never, containers: [{name: c, image: web}]}}}}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: parallel, labels: {a: b}}, spec: {<<: *job, parallelism: 2}}
  - {apiVersion: batch/v1, kind: CronJob, metadata: {name: bare}, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
  - {apiVersion: v1, kind: Service, metadata: {name: bare}, spec: {ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: headless}, spec: {clusterIP: None}}
  - {apiVersion: v1, kind: Service, metadata: {name: outside}, spec: {type: ExternalName, externalName: example.com}}
  - {apiVersion: v1, kind: Service, metadata: {name: balanced}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{port: 80}]}}
  - {apiVersion: v1, kind: Secret, metadata: {name: bare}, data: {a: YQ==, b: Yg==}, stringData: {b: c}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: bare}, data: {}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: bare}}
  - {apiVersion: v1, kind: LimitRange, metadata: {name: bare}, spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}}
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: bare}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: bare, namespace: ignored}}
  - {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: bare}, roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a}]}
  - {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: bare}, spec: {egress: [{ports: [{port: 53}]}]}}
  - {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: old}, spec: &scaler {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: bare}}}
  - {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: new}, spec: {<<: *scaler, behavior: {scaleDown: {stabilizationWindowSeconds: 60}}}}
  - {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: bare}, spec: {}}
