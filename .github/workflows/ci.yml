name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Allow the sandbox its user namespaces
        run: sudo sysctl --write --ignore kernel.apparmor_restrict_unprivileged_userns=0
      - name: Lint and test, with the sandbox's contract against the runner's Docker too
        env:
          REPERFORM_TEST_DOCKER: "1"
        run: .ci/run

  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --quiet --constraint constraints.txt ".[dev]"
      - run: python -m pytest tests/portable tests/standards
