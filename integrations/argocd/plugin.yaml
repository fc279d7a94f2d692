# An Argo CD config management plugin. Its sidecar needs sh, kubectl-overlay, and helm or kustomize if plans use them.
# An Application picks artifacts with the plugin variable SELECTOR, such as `team=red`.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: krm-overlay
spec:
  discover:
    fileName: ./plan.yaml
  generate:
    command: [sh, -euc]
    args:
      - |
        out=$(mktemp -d)
        trap 'rm -rf "$out"' EXIT
        kubectl-overlay render plan.yaml -o "$out/rendered" -l "${ARGOCD_ENV_SELECTOR:-}"
        cat >"$out/print.yaml" <<'OVERLAY'
        apiVersion: krm-overlay.dev/v1
        kind: Overlay
        spec:
          steps:
            - {select: {group: kustomize.config.k8s.io, kind: Kustomization}, optional: true, drop: {}}
        OVERLAY
        kubectl-overlay run "$out/print.yaml" -f "$out/rendered"
