# A tag such as v0.1.0 makes a draft release: a binary, a wheel and a .vsix for x86-64 and for aarch64.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { architecture: x86_64, runner: ubuntu-24.04 }
          - { architecture: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: packaging/vsix
        env:
          PICTURES_URL: ${{ github.server_url }}/${{ github.repository }}/raw/${{ github.sha }}/vscode-extension
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: test "$(dist/forelink --version)" = "forelink ${GITHUB_REF_NAME#v}"
      - name: The binary runs on glibc 2.28
        run: docker run --rm --volume "$PWD/dist:/dist:ro" almalinux:8 /dist/forelink --version
      - name: Pack the binary
        run: |
          tar -czf "dist/forelink-$(uname -m)-linux.tar.gz" LICENSE -C dist forelink
          rm dist/forelink
      - uses: actions/upload-artifact@v4
        with:
          name: forelink-${{ matrix.architecture }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum forelink-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes forelink-* SHA256SUMS
