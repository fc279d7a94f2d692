# A Helm 4 post-renderer. It needs kubectl-overlay on the PATH.
apiVersion: v1
type: postrenderer/v1
name: overlay
version: 0.2.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: kubectl-overlay
      args: [run]
