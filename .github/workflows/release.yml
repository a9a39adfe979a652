name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --path . --root built
      - name: Try it as a new user would
        run: |
          PATH="$PWD/built/bin:$PATH"
          mkdir "$RUNNER_TEMP/trial" && cd "$RUNNER_TEMP/trial"
          test "$(seamtest --version)" = "seamtest ${GITHUB_REF_NAME#v}"
          seamtest init && seamtest run
      - run: |
          cp README.md LICENSE-* built/bin
          tar -czf "seamtest-$GITHUB_REF_NAME-$(rustc --print host-tuple).tar.gz" -C built/bin .
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.os }}", path: "*.tar.gz"}

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {merge-multiple: true}
      - run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
