name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: .ci/run

  lowest-versions:
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run lowest

  # The tests that need no POSIX shell or signals: exact bytes, stored dumps, movies, and what differs between systems.
  other-systems:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2022, macos-14]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 25
    env:
      PYTHONUTF8: "1"
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install uv
      - run: >-
          uv run pytest tests/test_machines.py tests/test_released.py tests/kernels tests/export/test_movies.py
          -k "not stopped_export and not an_mp4_of_odd_size"
      - run: uv run simloupe gui nbody_planets --screenshot window.png
