name: ptx
on: [push, pull_request]
jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    env:
      PTXGEN_CACHE: /tmp/ptxgen-cache
      CHECK: ptxgen check build/ --arch sm_60,sm_90 --shard ${{ matrix.shard }}/2
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ${{ env.PTXGEN_CACHE }}
          key: ptxgen-${{ matrix.shard }}-${{ github.sha }}
          restore-keys: ptxgen-${{ matrix.shard }}-
      - name: Install ptxgen, ptxas and libdevice
        env:
          # Where you keep the wheel that scripts/wheel builds.
          WHEEL: ${{ vars.PTXGEN_WHEEL }}
        run: pip install --user "ptxgen[nvidia] @ $WHEEL"
      - name: Write the IR
        run: make ir
      - name: Check it
        run: $CHECK --resources --format github
      - name: Sum it up, from the cache
        if: ${{ !cancelled() }}
        run: $CHECK --format markdown >> "$GITHUB_STEP_SUMMARY"
