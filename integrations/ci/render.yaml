# A GitHub Actions workflow that checks a plan's committed output in four jobs side by side.
# It expects kubectl-overlay, and helm or kustomize if the plan uses them, on the runner.
name: rendered manifests
on: [pull_request]
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v4
      - run: kubectl-overlay render plan.yaml --shard "$SHARD" --check --diff
