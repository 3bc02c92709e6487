name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - name: Update Rust
        run: rustup update stable --no-self-update && rustup default stable
      - name: Let the tests run agents with no network
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: Swatinem/rust-cache@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ork-outside
          key: outside-${{ runner.os }}-${{ hashFiles('tests/outside/run', 'tests/outside/install/*') }}
      - run: .ci/run
