# Four shards and no shared store. Copy it to .github/workflows, and set the variable SEAMTEST_GIT to seamtest's git URL.
name: Seams
on: [push, pull_request]
permissions:
  contents: read

jobs:
  install:
    runs-on: ubuntu-latest
    steps:
      - run: cargo install --locked --git "$SEAMTEST_GIT" --root . seamtest
        env:
          SEAMTEST_GIT: ${{ vars.SEAMTEST_GIT }}
      - uses: actions/upload-artifact@v4
        with: {name: seamtest, path: bin/seamtest}

  shard:
    needs: install
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: seamtest, path: "${{ runner.temp }}"}
      - run: |
          chmod +x "$RUNNER_TEMP/seamtest"
          "$RUNNER_TEMP/seamtest" run seams --shard ${{ matrix.shard }}/4 --json > "$RUNNER_TEMP/${{ matrix.shard }}.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/${{ matrix.shard }}.json
          overwrite: true

  # Make this the required check: it fails when a test did, and when a shard is missing.
  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with: {merge-multiple: true}
      - run: chmod +x seamtest && ./seamtest report ./*.json --html report.html --junit report.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with: {name: report, path: report.*, overwrite: true}
