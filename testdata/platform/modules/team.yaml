apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: team
spec:
  params:
    team: {type: string, description: "the team, and its namespace"}
    pods: {type: integer, default: 10}
  steps:
    - add: {templates: [team-resources.yaml]}
    - namespace: {name: "${{ params.team }}", from: [default]}
    - labels: {set: {team: "${{ params.team }}"}}
    - sort: {}
