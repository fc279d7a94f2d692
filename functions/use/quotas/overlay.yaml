apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: quotas
spec:
  modules:
    quota:
      params:
        team: {type: string}
        pods: {type: integer, default: 10}
      steps:
        - add:
            resources:
              - apiVersion: v1
                kind: ResourceQuota
                metadata: {name: pods, namespace: "${{ params.team }}"}
                spec: {hard: {pods: "${{ params.pods }}"}}
  steps:
    - use: {name: quota, with: [{team: red}, {team: blue, pods: 50}]}
