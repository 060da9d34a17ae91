# One large sweep spread over four machines. Each shard has its own memory, branch and draft pull request.
# Copy it to .github/workflows/; docs/ci.md lists what it needs.
name: Nightly sweep, sharded

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: nightly-sweep

jobs:
  sweep:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4] # from 1, with no gaps
    runs-on: ubuntu-24.04
    timeout-minutes: 350 # a hosted job is killed at 360; --for must end well before this
    permissions:
      contents: write # push the run's branch
      pull-requests: write
      security-events: write # upload SARIF
      actions: read # the SARIF upload needs it in a private repository
    env:
      RUN: nightly-${{ github.run_id }}-${{ github.run_attempt }}-${{ matrix.shard }} # a run's name must be unused
      # Anyone can read a public repository's logs, summaries and artifacts, so no unfixed bug is named there.
      PUBLIC: ${{ github.event.repository.private != true }}

    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 500 # shallow, but enough to sweep the most-changed files first
          persist-credentials: false # sandboxed commands can read the disk

      - name: Fetch earlier nights' branches, so that their fixes are not made again
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git # stores no token: git asks gh, which reads GH_TOKEN
          if [ -n "$(git ls-remote origin 'refs/heads/supervisor/*')" ]; then
            git fetch --no-tags --depth 500 origin 'refs/heads/supervisor/*:refs/heads/supervisor/*'
          fi

      - name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu 24.04 restricts the unprivileged user namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - uses: astral-sh/setup-uv@v10.0.1

      - name: Install supervisor
        env:
          SOURCE: ${{ vars.SUPERVISOR_GIT_URL }}
        run: |
          uv tool install "git+${SOURCE:?Set the repository variable SUPERVISOR_GIT_URL}"
          uv tool dir --bin >> "$GITHUB_PATH"
          echo "SUPERVISOR_HOME=$RUNNER_TEMP/supervisor" >> "$GITHUB_ENV" # it must be outside the repository

      - name: Install your project's dependencies
        run: uv sync --locked # change this; an ignored .venv or node_modules is lent to every checkout

      - name: Restore the memory
        uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/memory.enc
          key: supervisor-shard-${{ matrix.shard }}-of-${{ strategy.job-total }}-${{ env.RUN }}
          restore-keys: supervisor-shard-${{ matrix.shard }}-of-${{ strategy.job-total }}-

      - name: Unlock the memory
        env:
          MEMORY_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # it holds unfixed bugs, and a pull request can read any cache
        run: |
          mkdir -p "$SUPERVISOR_HOME" && cd "$RUNNER_TEMP"
          if [ -f memory.enc ] && openssl enc -d -aes-256-cbc -pbkdf2 -pass env:MEMORY_KEY -in memory.enc -out memory.tar; then
            tar -xf memory.tar -C "$SUPERVISOR_HOME"
          fi

      - name: Sweep
        id: sweep
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # and no GitHub token while agents run
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          code=0
          if [ "$PUBLIC" = true ]; then exec 2> "$RUNNER_TEMP/progress.log"; fi
          supervisor sweep "$RUN" --check "uv run pytest -q" --shard "$SHARD" \
            --sandbox required --for 5h --max-budget-usd 25 \
            --json > "$RUNNER_TEMP/summary.json" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          case $code in 0 | 2 | 3) exit 0 ;; esac # done, needs-human and halted all have a report
          if [ "$PUBLIC" = true ]; then grep '^error: ' "$RUNNER_TEMP/progress.log" | tail -n 1; fi
          exit "$code"

      - name: Lock the memory
        id: lock
        if: always() && steps.sweep.outcome != 'skipped'
        env:
          MEMORY_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          cd "$SUPERVISOR_HOME"
          if compgen -G 'repos/*/memory.db' > /dev/null; then
            tar -cf "$RUNNER_TEMP/memory.tar" repos/*/memory.db
            openssl enc -aes-256-cbc -pbkdf2 -pass env:MEMORY_KEY -in "$RUNNER_TEMP/memory.tar" -out "$RUNNER_TEMP/memory.enc"
          fi

      - name: Save the memory
        if: always() && steps.lock.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: ${{ runner.temp }}/memory.enc
          key: supervisor-shard-${{ matrix.shard }}-of-${{ strategy.job-total }}-${{ env.RUN }}

      - name: Collect the report and the commits
        id: collect
        if: ${{ !cancelled() && steps.sweep.outcome != 'skipped' }}
        run: |
          out="$RUNNER_TEMP/out" && mkdir "$out"
          supervisor report "$RUN" -o "$RUNNER_TEMP/report.sarif" # code scanning shows it only to those who can push
          if [ "$PUBLIC" = true ]; then
            jq -r '"\(.outcome): \([.findings[] | select(.status == "fixed")] | length) fixed. Code scanning has all findings."' \
              "$RUNNER_TEMP/summary.json" >> "$GITHUB_STEP_SUMMARY"
          else
            supervisor report "$RUN" -o "$out/report.html"
            cp "$RUNNER_TEMP/report.sarif" "$out"
            supervisor report "$RUN" --format md >> "$GITHUB_STEP_SUMMARY"
          fi
          if [ -n "$(git rev-list --ignore-missing "supervisor/$RUN" ^HEAD)" ]; then
            git bundle create "$out/commits.bundle" "HEAD..supervisor/$RUN"
          fi

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.collect.outcome == 'success' }}
        with:
          name: ${{ env.RUN }}
          path: ${{ runner.temp }}/out
          if-no-files-found: ignore

      - name: Open a draft pull request
        if: steps.sweep.outputs.code == '0' || steps.sweep.outputs.code == '3'
        env:
          GH_TOKEN: ${{ github.token }}
          CODE: ${{ steps.sweep.outputs.code }}
        run: |
          green=$(jq -r '.green_commit // empty' "$RUNNER_TEMP/summary.json")
          if [ -n "$green" ] && [ "$green" != "$(git rev-parse HEAD)" ]; then
            supervisor harvest "$RUN" --deliver
            # Only a halted run's pull request is opened as a draft.
            if [ "$CODE" = 0 ]; then gh pr ready --undo "supervisor/$RUN"; fi
          fi

      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.sweep.outcome == 'success' && steps.collect.outcome == 'success' }}
        with:
          sarif_file: ${{ runner.temp }}/report.sarif
          category: supervisor-shard-${{ matrix.shard }} # in one category, each shard would close the others' alerts

      - name: Fail if the run needs a person
        if: steps.sweep.outputs.code == '2'
        run: |
          echo "::error::The run needs a person ($(jq -r .reason "$RUNNER_TEMP/summary.json")). See the job's summary and code scanning."
          exit 1
