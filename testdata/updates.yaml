# Resources, each with JSON merge patches. A real API server judges every update, and `diff` must
# mark just those as immutable that it refuses.
resource:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: a}
  spec:
    selector: {matchLabels: {app: a}}
    template:
      metadata: {labels: {app: a, tier: web}}
      spec: {containers: [{name: a, image: a}]}
updates:
- spec: {selector: {matchLabels: {tier: web}}}
- spec: {replicas: 3}
---
resource: {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a, tier: web}}, spec: {containers: [{name: a, image: a}]}}}}
updates:
- spec: {selector: {matchLabels: {tier: web}}}
---
resource:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: a}
  spec:
    serviceName: a
    selector: {matchLabels: {app: a}}
    template:
      metadata: {labels: {app: a, tier: web}}
      spec: {containers: [{name: a, image: a}]}
updates:
- spec: {selector: {matchLabels: {tier: web}}}
- spec: {serviceName: b}
- spec: {podManagementPolicy: Parallel}
- spec: {podManagementPolicy: OrderedReady}
- spec: {minReadySeconds: 3}
- spec:
    volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
resource:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: a}
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}
updates:
- spec: {template: {spec: {containers: [{name: a, image: b}]}}}
- spec: {completions: 2}
- spec: {completions: 1}
- spec: {completionMode: Indexed}
- spec: {completionMode: NonIndexed}
- spec: {podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [2]}}]}}
- spec: {managedBy: example.com/queue}
- spec: {parallelism: 2}
- spec: {backoffLimit: 2}
---
resource:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: indexed}
  spec:
    completionMode: Indexed
    completions: 2
    parallelism: 2
    template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
updates:
- spec: {successPolicy: {rules: [{succeededCount: 1}]}}
- spec: {backoffLimitPerIndex: 1}
---
resource:
  apiVersion: v1
  kind: Pod
  metadata: {name: a}
  spec: {initContainers: [{name: i, image: i}], containers: [{name: a, image: a}]}
updates:
- spec: {containers: [{name: a, image: b}]}
- spec: {initContainers: [{name: i, image: b}]}
- spec: {containers: [{name: a, image: a, args: [b]}]}
- spec: {activeDeadlineSeconds: 60}
- spec: {hostname: b}
---
resource: {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: None, ports: [{port: 80}]}}
updates:
- spec: {clusterIP: 10.0.0.77}
- spec: {clusterIP: null}
- spec: {ports: [{port: 81}]}
---
resource:
  apiVersion: v1
  kind: Service
  metadata: {name: balanced}
  spec: {type: LoadBalancer, loadBalancerClass: example.com/a, ports: [{port: 80}]}
updates:
- spec: {loadBalancerClass: example.com/b}
- spec: {type: ClusterIP, loadBalancerClass: null}
---
resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: open}, data: {a: b}}
updates:
- data: {a: c}
- immutable: true
---
resource: {apiVersion: v1, kind: ConfigMap, metadata: {name: closed}, immutable: true, data: {a: b}}
updates:
- data: {a: c}
- binaryData: {b: YQ==}
- immutable: false
- metadata: {labels: {a: b}}
---
resource: {apiVersion: v1, kind: Secret, metadata: {name: open}, data: {a: YQ==}}
updates:
- type: example.com/other
- type: Opaque
- data: {a: Yg==}
---
resource: {apiVersion: v1, kind: Secret, metadata: {name: closed}, immutable: true, data: {a: YQ==}}
updates:
- data: {a: Yg==}
- stringData: {b: c}
---
resource:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: a}
  spec: {accessModes: [ReadWriteOnce], storageClassName: a, resources: {requests: {storage: 2Gi}}}
updates:
- spec: {accessModes: [ReadWriteMany]}
- spec: {storageClassName: b}
- spec: {resources: {requests: {storage: 1Gi}}}
- spec: {volumeMode: Block}
- spec: {volumeMode: Filesystem}
---
resource:
  apiVersion: v1
  kind: PersistentVolume
  metadata: {name: a}
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: a, path: /a}}
updates:
- spec: {nfs: {path: /b}}
- spec: {volumeMode: Block}
- spec: {capacity: {storage: 2Gi}}
---
resource: {apiVersion: v1, kind: ResourceQuota, metadata: {name: a}, spec: {hard: {pods: 9}}}
updates:
- spec: {scopes: [BestEffort]}
- spec: {hard: {pods: 8}}
---
resource:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: a}
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
updates:
- roleRef: {name: b}
- subjects: [{kind: ServiceAccount, name: a}]
---
resource: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}, provisioner: example.com/a}
updates:
- provisioner: example.com/b
- parameters: {a: b}
- reclaimPolicy: Retain
- reclaimPolicy: Delete
- volumeBindingMode: WaitForFirstConsumer
- volumeBindingMode: Immediate
- allowVolumeExpansion: true
---
resource: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: a}, spec: {podInfoOnMount: false}}
updates:
- spec: {attachRequired: false}
- spec: {attachRequired: true}
- spec: {volumeLifecycleModes: [Ephemeral]}
- spec: {volumeLifecycleModes: [Persistent]}
- spec: {podInfoOnMount: true}
---
resource: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 1}
updates:
- value: 2
- preemptionPolicy: Never
- preemptionPolicy: PreemptLowerPriority
---
resource: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: a}, spec: {controller: example.com/a}}
updates:
- spec: {controller: example.com/b}
---
resource: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: a}, handler: a}
updates:
- handler: b
---
resource: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a}, addressType: IPv4, endpoints: []}
updates:
- addressType: IPv6
---
resource:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Namespaced
    names: {kind: Widget, plural: widgets}
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
updates:
- spec: {scope: Cluster}
- spec: {names: {kind: Gadget}}
- spec: {names: {shortNames: [w]}}
---
resource:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: defaults}
  spec:
    template:
      spec:
        restartPolicy: Never
        containers: [{name: a, image: "a:1"}]
updates:
- spec: {template: {metadata: {}}}
- spec: {template: {spec: {dnsPolicy: ClusterFirst, schedulerName: default-scheduler, terminationGracePeriodSeconds: 30}}}
- spec: {template: {spec: {hostNetwork: false, hostPID: false, hostIPC: false, securityContext: {}, hostname: ""}}}
- spec: {template: {spec: {securityContext: {runAsNonRoot: false}}}}
- spec: {template: {spec: {affinity: {}}}}
- spec: {template: {spec: {nodeSelector: {zone: a}}}}
- spec: {template: {spec: {containers: [{name: a, image: "a:1", resources: {limits: {}, requests: {}}}]}}}
- spec: {template: {spec: {containers: [{name: a, image: "a:1", stdin: false, stdinOnce: false, tty: false}]}}}
- spec: {template: {spec: {containers: [{name: a, image: "a:1", terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File}]}}}
- spec: {template: {spec: {containers: [{name: a, image: "a:1", imagePullPolicy: IfNotPresent}]}}}
- spec: {template: {spec: {containers: [{name: a, image: "a:1", imagePullPolicy: Always}]}}}
- spec: {template: {spec: {containers: [{name: a, image: "a:1", securityContext: {}}]}}}
---
resource:
  apiVersion: v1
  kind: Pod
  metadata: {name: defaults}
  spec:
    serviceAccountName: default
    containers:
    - name: a
      image: a
      ports: [{containerPort: 80}]
      readinessProbe: {httpGet: {port: 80}}
      env:
      - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      volumeMounts: [{name: a, mountPath: /a}]
    volumes:
    - {name: a, configMap: {name: a}}
    - {name: b, secret: {secretName: a}}
    - {name: c, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
    - {name: d, projected: {sources: [{serviceAccountToken: {path: a}}]}}
    - {name: e, nfs: {server: a, path: /a}}
    - {name: f, persistentVolumeClaim: {claimName: a}}
updates:
- spec:
    restartPolicy: Always
    containers:
    - name: a
      image: a
      imagePullPolicy: Always
      ports: [{containerPort: 80, protocol: TCP, hostPort: 0}]
      readinessProbe:
        httpGet: {port: 80, path: /, scheme: HTTP}
        initialDelaySeconds: 0
        timeoutSeconds: 1
        periodSeconds: 10
        successThreshold: 1
        failureThreshold: 3
      env:
      - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name, apiVersion: v1}}}
      - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: "0"}}}
      volumeMounts: [{name: a, mountPath: /a, readOnly: false}]
    volumes:
    - {name: a, configMap: {name: a, defaultMode: 420}}
    - {name: b, secret: {secretName: a, defaultMode: 420}}
    - {name: c, downwardAPI: {defaultMode: 420, items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}}
    - {name: d, projected: {defaultMode: 420, sources: [{serviceAccountToken: {path: a, expirationSeconds: 3600}}]}}
    - {name: e, nfs: {server: a, path: /a, readOnly: false}}
    - {name: f, persistentVolumeClaim: {claimName: a, readOnly: false}}
---
resource:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: defaults}
  spec:
    selector: {matchLabels: {app: a}}
    template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
    volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
updates:
- spec:
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {volumeMode: Filesystem, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      status: {phase: Pending}
- spec:
    volumeClaimTemplates:
    - {metadata: {name: data}, spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
resource:
  apiVersion: batch/v1
  kind: Job
  metadata: {name: suspended}
  spec:
    suspend: true
    completionMode: Indexed
    completions: 2
    parallelism: 2
    template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}
updates:
- spec: {completions: 3, parallelism: 3}
- spec: {template: {metadata: {labels: {a: b}, annotations: {a: b}}}}
- spec: {template: {spec: {nodeSelector: {zone: a}, tolerations: [{operator: Exists}], schedulingGates: [{name: a}]}}}
- spec: {template: {spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}}}}}
- spec: {template: {spec: {hostname: b}}}
---
resource:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: unbound}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
updates:
- spec: {volumeName: a}
- spec: {storageClassName: a}
---
resource: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: defaults}, roleRef: {kind: Role, name: a}}
updates:
- roleRef: {apiGroup: rbac.authorization.k8s.io}
