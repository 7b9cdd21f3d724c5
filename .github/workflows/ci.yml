name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # The tests of several hosts make namespaces, which an ordinary container forbids. The
        # sanitizers turn address randomisation off, and trace their own process to find leaks.
        include:
          - { command: examples/run && tests/run && scripts/build benchmarks/all, options: --privileged }
          - { command: scripts/lint }
          - { command: scripts/sanitize address, options: --privileged }
          - { command: scripts/sanitize thread, options: --privileged }
          - { command: scripts/fuzz 60, options: --cap-add SYS_PTRACE --security-opt seccomp=unconfined }
          - { command: scripts/conda-stack, options: --privileged }
    container:
      image: debian:12
      # MPI and libfabric need more than Docker's 64 MiB of /dev/shm. --init reaps killed ranks.
      options: --init --shm-size 2g ${{ matrix.options }}
    steps:
      # Without git, the checkout would be an archive, and the scripts ask git for the files.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends git ca-certificates curl bzip2
          git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/toolchain
      - run: ${{ matrix.command }}
        env:
          CXXFLAGS: ${{ contains(matrix.command, 'tests/run') && '-Werror' || '' }}
