# Runs a thread's claims, and the checks of its target branch, on the very commit that ork pushed.
name: ork

on:
  push:
    branches: [BRANCHES]

permissions:
  contents: read

jobs:
  ork-verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          # Claims are an agent's commands, and must not find the token.
          persist-credentials: false
      # Install here the tools that your checks need and the runner lacks.
      - name: Install ork
        env:
          ORK_SOURCE: ${{ vars.ORK_SOURCE }}
        run: |
          INSTALL
      - name: Verify
        run: ork ci verify --commit "$GITHUB_SHA" --junit "$RUNNER_TEMP/ork-junit.xml"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ork-junit
          path: ${{ runner.temp }}/ork-junit.xml
          if-no-files-found: ignore
