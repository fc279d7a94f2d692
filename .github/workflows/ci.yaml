# On each pull request and each push to main: all of .ci/run, the tests on macOS and Windows, and the
# security advisories.
name: ci
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true
defaults:
  run:
    shell: bash

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Install the declared minimum Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      - uses: mamba-org/setup-micromamba@v2
      - name: Install kpt
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir -p "$RUNNER_TEMP/bin"
          gh release download v1.0.0-beta.56 --repo kptdev/kpt --pattern kpt_linux_amd64 --output "$RUNNER_TEMP/bin/kpt"
          chmod +x "$RUNNER_TEMP/bin/kpt"
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      - run: .ci/run

  platforms:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - name: Install the declared minimum Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - run: cargo test --locked --no-fail-fast
      - name: Run the main job
        run: |
          cargo run --locked -- run testdata/shop/overlay.yaml -f testdata/shop/vendor.yaml -o "$RUNNER_TEMP/sliced"
          grep -q 'replicas: 3' "$RUNNER_TEMP/sliced/deployment-web.yaml"

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2
        with:
          command: check advisories
