name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  every-check:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - run: apt-get update && apt-get install -y python3-venv && rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v2
        with: {init-shell: none}
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run: {shell: bash}
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: cargo install --locked --debug --path . --target-dir target
      - run: mkdir "$RUNNER_TEMP/trial" && cd "$RUNNER_TEMP/trial" && seamtest init && seamtest run
      # The tests send Unix signals.
      - run: cargo test --locked
        if: runner.os != 'Windows'
