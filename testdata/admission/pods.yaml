# Pods that each differ in one setting from `safe`, which meets the `restricted` level.
apiVersion: v1
kind: List
items:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: safe}
    spec:
      securityContext: &of-pod {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - &container {name: c, image: web, securityContext: &of-container {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  - <<: *pod
    metadata: {name: host-network}
    spec: {securityContext: *of-pod, hostNetwork: true, containers: [*container]}
  - <<: *pod
    metadata: {name: host-pid}
    spec: {securityContext: *of-pod, hostPID: true, containers: [*container]}
  - <<: *pod
    metadata: {name: host-ipc}
    spec: {securityContext: *of-pod, hostIPC: true, containers: [*container]}
  - <<: *pod
    metadata: {name: host-path}
    spec: {securityContext: *of-pod, volumes: [{name: v, hostPath: {path: /}}], containers: [*container]}
  - <<: *pod
    metadata: {name: nfs}
    spec: {securityContext: *of-pod, volumes: [{name: v, nfs: {server: a, path: /}}], containers: [*container]}
  - <<: *pod
    metadata: {name: default-volume}
    spec: {securityContext: *of-pod, volumes: [{name: v}], containers: [*container]}
  - <<: *pod
    metadata: {name: host-port}
    spec: {securityContext: *of-pod, containers: [{<<: *container, ports: [{containerPort: 80, hostPort: 80}]}]}
  - <<: *pod
    metadata: {name: host-port-zero}
    spec: {securityContext: *of-pod, containers: [{<<: *container, ports: [{containerPort: 80, hostPort: 0}]}]}
  - <<: *pod
    metadata: {name: probe-host}
    spec: {securityContext: *of-pod, containers: [{<<: *container, startupProbe: {tcpSocket: {port: 80, host: a}}}]}
  - <<: *pod
    metadata: {name: hook-host}
    spec: {securityContext: *of-pod, containers: [{<<: *container, lifecycle: {preStop: {httpGet: {port: 80, host: a}}}}]}
  - <<: *pod
    metadata: {name: privileged}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, privileged: true, allowPrivilegeEscalation: null}}]}
  - <<: *pod
    metadata: {name: escalation}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, allowPrivilegeEscalation: true}}]}
  - <<: *pod
    metadata: {name: escalation-unset}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, allowPrivilegeEscalation: null}}]}
  - <<: *pod
    metadata: {name: chown}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, capabilities: {drop: [ALL], add: [CHOWN]}}}]}
  - <<: *pod
    metadata: {name: net-raw}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, capabilities: {drop: [ALL], add: [NET_RAW]}}}]}
  - <<: *pod
    metadata: {name: bind}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}}]}
  - <<: *pod
    metadata: {name: lower-case-all}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, capabilities: {drop: [all]}}}]}
  - <<: *pod
    metadata: {name: root}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, runAsUser: 0}}]}
  - <<: *pod
    metadata: {name: may-be-root}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, runAsNonRoot: false}}]}
  - <<: *pod
    metadata: {name: pod-may-be-root}
    spec: {securityContext: {<<: *of-pod, runAsNonRoot: false}, containers: [{<<: *container, securityContext: {<<: *of-container, runAsNonRoot: true}}]}
  - <<: *pod
    metadata: {name: container-not-root}
    spec: {securityContext: {<<: *of-pod, runAsNonRoot: null}, containers: [{<<: *container, securityContext: {<<: *of-container, runAsNonRoot: true}}]}
  - <<: *pod
    metadata: {name: root-unset}
    spec: {securityContext: {<<: *of-pod, runAsNonRoot: null}, containers: [*container]}
  - <<: *pod
    metadata: {name: unconfined}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, seccompProfile: {type: Unconfined}}}]}
  - <<: *pod
    metadata: {name: seccomp-unset}
    spec: {securityContext: {<<: *of-pod, seccompProfile: null}, containers: [*container]}
  - <<: *pod
    metadata: {name: seccomp-annotation, annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}
    spec: {securityContext: {<<: *of-pod, seccompProfile: null}, containers: [*container]}
  - <<: *pod
    metadata: {name: apparmor}
    spec: {securityContext: {<<: *of-pod, appArmorProfile: {type: Unconfined}}, containers: [*container]}
  - <<: *pod
    metadata: {name: apparmor-annotation, annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}}
    spec: {securityContext: *of-pod, containers: [*container]}
  - <<: *pod
    metadata: {name: apparmor-local, annotations: {container.apparmor.security.beta.kubernetes.io/c: localhost/a}}
    spec: {securityContext: *of-pod, containers: [*container]}
  - <<: *pod
    metadata: {name: selinux-user}
    spec: {securityContext: {<<: *of-pod, seLinuxOptions: {user: a}}, containers: [*container]}
  - <<: *pod
    metadata: {name: selinux-engine}
    spec: {securityContext: *of-pod, containers: [{<<: *container, securityContext: {<<: *of-container, seLinuxOptions: {type: container_engine_t, level: s0}}}]}
  - <<: *pod
    metadata: {name: proc-mount}
    spec: {securityContext: *of-pod, hostUsers: false, containers: [{<<: *container, securityContext: {<<: *of-container, procMount: Unmasked}}]}
  - <<: *pod
    metadata: {name: unsafe-sysctl}
    spec: {securityContext: {<<: *of-pod, sysctls: [{name: kernel.msgmax, value: '1'}]}, containers: [*container]}
  - <<: *pod
    metadata: {name: keepalive-sysctl}
    spec: {securityContext: {<<: *of-pod, sysctls: [{name: net.ipv4.tcp_keepalive_time, value: '1'}]}, containers: [*container]}
  - <<: *pod
    metadata: {name: rmem-sysctl}
    spec: {securityContext: {<<: *of-pod, sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}, containers: [*container]}
  - <<: *pod
    metadata: {name: init-container}
    spec: {securityContext: *of-pod, initContainers: [{name: i, image: web}], containers: [*container]}
  - <<: *pod
    metadata: {name: windows}
    spec: {securityContext: {<<: *of-pod, seccompProfile: null}, os: {name: windows}, containers: [{<<: *container, securityContext: {<<: *of-container, allowPrivilegeEscalation: null, capabilities: null}}]}
  - <<: *pod
    metadata: {name: host-process}
    spec: {securityContext: {<<: *of-pod, windowsOptions: {hostProcess: true}}, hostNetwork: true, containers: [*container]}
