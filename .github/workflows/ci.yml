name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: Lint, manual, tests and packaging
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run
        env:
          # Hosted runners do not have the public scans, so the tests that read them skip here.
          BCUS_REQUIRE_DATA: ""

  test:
    name: ${{ matrix.os }}, Python ${{ matrix.python }}, ${{ matrix.constraints && 'oldest' || 'newest' }} dependencies
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", constraints: --constraint .ci/oldest.txt }
          - { os: ubuntu-latest, python: "3.13" }
          - { os: macos-latest, python: "3.12" }
          - { os: windows-latest, python: "3.12" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python -m pip install ${{ matrix.constraints }} --editable ".[test]"
      - run: python -m pytest
