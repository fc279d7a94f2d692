- id: kubectl-overlay-validate
  name: Validate what the repository deploys
  description: Builds each kustomization, follows Flux and Argo CD, and reports what an API server would refuse. kubectl-overlay must be on the PATH.
  language: system
  entry: kubectl-overlay validate
  args: [--filename=.]
  # Any file may be an input of a build, and a removed one breaks it too.
  always_run: true
  pass_filenames: false
