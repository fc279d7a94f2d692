apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: default-resources
spec:
  params:
    cpu: {type: string, default: 50m, description: The CPU request for a container that has none.}
    memory: {type: string, default: 64Mi, description: The memory request for one that has none.}
  steps:
    # A container with a limit is left alone: Kubernetes takes the limit as its request.
    - optional: true
      set:
        at: container
        where: "!object.?resources.?requests.?cpu.hasValue() && !object.?resources.?limits.?cpu.hasValue()"
        path: $.resources.requests.cpu
        value: ${{ params.cpu }}
    - optional: true
      set:
        at: container
        where: "!object.?resources.?requests.?memory.hasValue() && !object.?resources.?limits.?memory.hasValue()"
        path: $.resources.requests.memory
        value: ${{ params.memory }}
