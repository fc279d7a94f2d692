apiVersion: krm-overlay.dev/v1
kind: Overlay
metadata:
  name: address
spec:
  steps:
    - select: {kind: Service}
      copy:
        from: {select: {kind: ConfigMap, name: settings}, path: $.data.API_URL}
        to: $.metadata.annotations.upstream
