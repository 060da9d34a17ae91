# One large sweep: four machines hunt, and a fifth fixes what they found, on one branch and with one report.
# Copy it to .github/workflows/; docs/ci.md lists what it needs.
name: Nightly sweep, sharded

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: nightly-sweep

env:
  RUN: nightly-${{ github.run_id }}-${{ github.run_attempt }} # a run's name must be unused
  # Anyone can read a public repository's logs, summaries and artifacts, so no unfixed bug is named there.
  PUBLIC: ${{ github.event.repository.private != true }}

jobs:
  hunt:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4] # from 1, with no gaps
    runs-on: ubuntu-24.04
    timeout-minutes: 350 # a hosted job is killed at 360; --for must end well before this
    permissions:
      contents: read

    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          fetch-depth: 500 # shallow, but enough to sweep the most-changed files first
          persist-credentials: false # only the steps that need the token get it

      - &fetch
        name: Fetch earlier nights' branches, so that their fixes are not made again
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git # stores no token: git asks gh, which reads GH_TOKEN
          if [ -n "$(git ls-remote origin 'refs/heads/supervisor/*')" ]; then
            git fetch --no-tags --depth 500 origin 'refs/heads/supervisor/*:refs/heads/supervisor/*'
          fi

      - &sandbox
        name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu 24.04 restricts the unprivileged user namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - &uv
        uses: astral-sh/setup-uv@v10.0.1

      - &supervisor
        name: Install supervisor
        env:
          SOURCE: ${{ vars.SUPERVISOR_GIT_URL }}
        run: |
          uv tool install "git+${SOURCE:?Set the repository variable SUPERVISOR_GIT_URL}"
          uv tool dir --bin >> "$GITHUB_PATH"
          echo "SUPERVISOR_HOME=$RUNNER_TEMP/supervisor" >> "$GITHUB_ENV" # it must be outside the repository

      - &dependencies
        name: Install your project's dependencies
        run: uv sync --locked # change this; an ignored .venv or node_modules is lent to every checkout

      - &restore
        name: Restore the memory
        uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/memory.enc
          key: supervisor-memory-${{ env.RUN }}
          restore-keys: supervisor-memory-

      - &unlock
        name: Unlock the memory # it holds unfixed bugs, and a pull request can read any cache
        env:
          PASSPHRASE: ${{ secrets.SUPERVISOR_PASSPHRASE || secrets.ANTHROPIC_API_KEY }}
        run: |
          mkdir -p "$SUPERVISOR_HOME" && cd "$RUNNER_TEMP"
          if [ -f memory.enc ] && openssl enc -d -aes-256-cbc -pbkdf2 -pass env:PASSPHRASE -in memory.enc -out memory.tar; then
            tar -xf memory.tar -C "$SUPERVISOR_HOME"
          fi

      - name: Hunt
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          code=0
          if [ "$PUBLIC" = true ]; then exec 2> "$RUNNER_TEMP/progress.log"; fi
          supervisor sweep "$RUN" --check "uv run pytest -q" --shard "$SHARD" \
            --trust-config --sandbox required --for 5h --max-budget-usd 15 \
            --json > "$RUNNER_TEMP/summary.json" || code=$?
          case $code in 0 | 2 | 3) exit 0 ;; esac
          if [ "$PUBLIC" = true ]; then grep '^error: ' "$RUNNER_TEMP/progress.log" | tail -n 1; fi
          exit "$code"

      - name: Export the shard, locked # it names unfixed bugs, and anyone can read a public repository's artifacts
        id: export
        if: ${{ !cancelled() }}
        env:
          PASSPHRASE: ${{ secrets.SUPERVISOR_PASSPHRASE || secrets.ANTHROPIC_API_KEY }}
          NUMBER: ${{ matrix.shard }}
        run: |
          file="$RUNNER_TEMP/shard-$NUMBER.tar.gz"
          supervisor export "$RUN" -o "$file"
          openssl enc -aes-256-cbc -pbkdf2 -pass env:PASSPHRASE -in "$file" -out "$file.enc"

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.export.outcome == 'success' }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-*.tar.gz.enc
          overwrite: true
          retention-days: 7

  fix:
    needs: hunt
    if: ${{ !cancelled() }} # a shard that failed costs only its own work
    runs-on: ubuntu-24.04
    timeout-minutes: 350 # a hosted job is killed at 360; --for must end well before this
    permissions:
      contents: write # push the run's branch
      pull-requests: write
      security-events: write # upload SARIF
      actions: read # the SARIF upload needs it in a private repository

    steps:
      - *checkout
      - *fetch
      - *sandbox
      - *uv
      - *supervisor
      - *dependencies
      - *restore
      - *unlock

      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards

      - name: Unlock the shards
        env:
          PASSPHRASE: ${{ secrets.SUPERVISOR_PASSPHRASE || secrets.ANTHROPIC_API_KEY }}
        run: |
          shopt -s nullglob
          for file in "$RUNNER_TEMP"/shards/*.enc; do
            openssl enc -d -aes-256-cbc -pbkdf2 -pass env:PASSPHRASE -in "$file" -out "${file%.enc}"
          done

      - name: Fix what the shards found, and sweep what they left
        id: sweep
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # and no GitHub token while agents run
        run: |
          code=0
          if [ "$PUBLIC" = true ]; then exec 2> "$RUNNER_TEMP/progress.log"; fi
          from=() && shopt -s nullglob
          for file in "$RUNNER_TEMP"/shards/*.tar.gz; do from+=(--from "$file"); done
          supervisor sweep "$RUN" --check "uv run pytest -q" "${from[@]}" \
            --trust-config --sandbox required --for 5h --max-budget-usd 40 \
            --json > "$RUNNER_TEMP/summary.json" || code=$?
          echo "code=$code" >> "$GITHUB_OUTPUT"
          case $code in 0 | 2 | 3) exit 0 ;; esac # done, needs-human and halted all have a report
          if [ "$PUBLIC" = true ]; then grep '^error: ' "$RUNNER_TEMP/progress.log" | tail -n 1; fi
          exit "$code"

      - name: Lock the memory
        id: lock
        if: always() && steps.sweep.outcome != 'skipped'
        env:
          PASSPHRASE: ${{ secrets.SUPERVISOR_PASSPHRASE || secrets.ANTHROPIC_API_KEY }}
        run: |
          cd "$SUPERVISOR_HOME"
          if compgen -G 'repos/*/memory.db' > /dev/null; then
            tar -cf "$RUNNER_TEMP/memory.tar" repos/*/memory.db
            openssl enc -aes-256-cbc -pbkdf2 -pass env:PASSPHRASE -in "$RUNNER_TEMP/memory.tar" -out "$RUNNER_TEMP/memory.enc"
          fi

      - name: Save the memory
        if: always() && steps.lock.outcome == 'success'
        uses: actions/cache/save@v6
        with:
          path: ${{ runner.temp }}/memory.enc
          key: supervisor-memory-${{ env.RUN }}

      - name: Open a pull request
        if: steps.sweep.outcome == 'success'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          # A sealed commit may be merged. Short of that, a halted run's newest green one goes out as a draft.
          commit=$(jq -r '.sealed_commit // (select(.outcome == "halted") | .green_commit) // empty' "$RUNNER_TEMP/summary.json")
          if [ -n "$commit" ] && [ "$commit" != "$(git rev-parse HEAD)" ]; then
            if [ "$PUBLIC" = true ]; then exec > "$RUNNER_TEMP/harvest.log"; fi
            supervisor harvest "$RUN" --deliver
          fi

      - name: Collect the report and the run
        id: collect
        if: ${{ !cancelled() && steps.sweep.outcome != 'skipped' }}
        env:
          PASSPHRASE: ${{ secrets.SUPERVISOR_PASSPHRASE || secrets.ANTHROPIC_API_KEY }}
        run: |
          out="$RUNNER_TEMP/out" && mkdir "$out"
          supervisor report "$RUN" -o "$RUNNER_TEMP/report.sarif" # code scanning shows it only to those who can push
          supervisor export "$RUN" -o "$RUNNER_TEMP/run.tar.gz"
          if [ "$PUBLIC" = true ]; then
            openssl enc -aes-256-cbc -pbkdf2 -pass env:PASSPHRASE -in "$RUNNER_TEMP/run.tar.gz" -out "$out/run.tar.gz.enc"
            jq -r '"\(.outcome): \([.findings[] | select(.status == "fixed")] | length) fixed. Code scanning has all findings."' \
              "$RUNNER_TEMP/summary.json" >> "$GITHUB_STEP_SUMMARY"
          else
            supervisor report "$RUN" -o "$out/report.html"
            cp "$RUNNER_TEMP/report.sarif" "$RUNNER_TEMP/run.tar.gz" "$out"
            supervisor report "$RUN" --format md >> "$GITHUB_STEP_SUMMARY"
          fi

      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.collect.outcome == 'success' }}
        with:
          name: ${{ env.RUN }}
          path: ${{ runner.temp }}/out

      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && steps.sweep.outcome == 'success' && steps.collect.outcome == 'success' }}
        with:
          sarif_file: ${{ runner.temp }}/report.sarif
          category: supervisor

      - name: Fail if the run needs a person
        if: steps.sweep.outputs.code == '2'
        run: |
          echo "::error::The run needs a person ($(jq -r .reason "$RUNNER_TEMP/summary.json")). See the job's summary and code scanning."
          exit 1
