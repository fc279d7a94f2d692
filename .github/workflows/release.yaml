# On a version tag: archives for each platform, an image for amd64 and arm64, and a draft release.
# The image needs the repository variables IMAGE (with its registry) and REGISTRY_USER, and the secret REGISTRY_TOKEN.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  program:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, platform: linux-amd64}
          - {runner: ubuntu-24.04-arm, platform: linux-arm64}
          - {runner: macos-15-intel, platform: darwin-amd64}
          - {runner: macos-15, platform: darwin-arm64}
          - {runner: windows-2025, platform: windows-amd64}
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: runner.os == 'Linux'
        run: |
          rustup component add llvm-tools
          scripts/build-profile-guided built
          mkdir -p package/bin && cp built/kubectl-overlay package/bin/
      - if: runner.os != 'Linux'
        run: cargo install --profile dist --locked --path . --root package
      - name: Run the main job, and pack
        run: |
          package/bin/kubectl-overlay run testdata/shop/overlay.yaml -f testdata/shop/vendor.yaml -o sliced
          grep -q 'replicas: 3' sliced/deployment-web.yaml
          cp LICENSE package/bin/
          tar -czf "kubectl-overlay-$PLATFORM.tar.gz" -C package/bin .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: "*.tar.gz"

  image:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    env:
      TAG: ${{ vars.IMAGE }}:${{ github.ref_name }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag "$TAG" . && docker run --rm "$TAG" --version
      - env:
          LOGIN: ${{ vars.REGISTRY_USER }}
          TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: docker login "${TAG%%/*}" --username "$LOGIN" --password-stdin <<<"$TOKEN" && docker push "$TAG"

  release:
    needs: [program, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      IMAGE: ${{ vars.IMAGE }}:${{ github.ref_name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - env:
          LOGIN: ${{ vars.REGISTRY_USER }}
          TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login "${IMAGE%%/*}" --username "$LOGIN" --password-stdin <<<"$TOKEN"
          docker buildx imagetools create --tag "$IMAGE" "$IMAGE-amd64" "$IMAGE-arm64"
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          scripts/fill-release-files dist "$GITHUB_REF_NAME" "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" "$IMAGE"
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes dist/*
