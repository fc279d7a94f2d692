# The release workflow fills in the version, the addresses and the checksums: see scripts/fill-release-files.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: overlay
spec:
  version: "@TAG@"
  homepage: "@URL@"
  shortDescription: Edit, build, validate and diff manifests
  description: |
    Moves Kubernetes manifests to another namespace, patches them and slices
    them into files. Every byte that you did not ask to change stays as it is.
    It also builds kustomizations with their comments, validates manifests with
    no cluster, compares them by resource, and derives an overlay from a fork.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: amd64}
      uri: "@URL@/releases/download/@TAG@/kubectl-overlay-linux-amd64.tar.gz"
      sha256: "@SHA256:kubectl-overlay-linux-amd64.tar.gz@"
      bin: kubectl-overlay
    - selector:
        matchLabels: {os: linux, arch: arm64}
      uri: "@URL@/releases/download/@TAG@/kubectl-overlay-linux-arm64.tar.gz"
      sha256: "@SHA256:kubectl-overlay-linux-arm64.tar.gz@"
      bin: kubectl-overlay
    - selector:
        matchLabels: {os: darwin, arch: amd64}
      uri: "@URL@/releases/download/@TAG@/kubectl-overlay-darwin-amd64.tar.gz"
      sha256: "@SHA256:kubectl-overlay-darwin-amd64.tar.gz@"
      bin: kubectl-overlay
    - selector:
        matchLabels: {os: darwin, arch: arm64}
      uri: "@URL@/releases/download/@TAG@/kubectl-overlay-darwin-arm64.tar.gz"
      sha256: "@SHA256:kubectl-overlay-darwin-arm64.tar.gz@"
      bin: kubectl-overlay
    - selector:
        matchLabels: {os: windows, arch: amd64}
      uri: "@URL@/releases/download/@TAG@/kubectl-overlay-windows-amd64.tar.gz"
      sha256: "@SHA256:kubectl-overlay-windows-amd64.tar.gz@"
      bin: kubectl-overlay.exe
