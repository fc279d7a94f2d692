apiVersion: krm-overlay.dev/v1
kind: Plan
metadata:
  name: platform
spec:
  artifacts:
    - each: [{team: red, pods: 10}, {team: blue, pods: 50}]
      name: greeter-${{ params.team }}
      labels: {team: "${{ params.team }}"}
      output: deploy/${{ params.team }}/
      sources:
        - helm: {chart: ../chart, release: greeter, namespace: default, values: {greeting: "hello, ${{ params.team }}"}}
        - kustomize: base
      steps:
        - use: {file: modules/team.yaml, with: {team: "${{ params.team }}", pods: "${{ params.pods }}"}}
        - slice: {kustomization: true}
      validators:
        - {unique: true}
        - {references: true}
