name: docs

on: [push, pull_request]

permissions:
  contents: read

jobs:
  docs:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # merges are looked up on the base branch
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 26
          package-manager-cache: false
      - name: markdownlint
        run: npx --yes markdownlint-cli2@0.25.0 "docs/product/**/*.md" "docs/roadmap/**/*.md"
      - name: Install ork
        env:
          ORK_SOURCE: ${{ vars.ORK_SOURCE }}
        run: cargo install --locked --git "${ORK_SOURCE:?set this repository variable to the git URL of ork}" ork
      - name: ork docs verify
        run: ork docs verify
