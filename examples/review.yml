# Reviews a pull request, a fork's too. Copy it to .github/workflows/; docs/review.md says why it is built this way.
name: Review

on:
  # This event runs the default branch's copy of this file, and gives it the API key. A review starts only when a
  # maintainer adds the label, and covers the commit that was the pull request's head at that moment.
  pull_request_target:
    types: [labeled]

permissions: {}

jobs:
  review:
    if: github.event.label.name == 'supervisor-review'
    concurrency:
      group: review-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: read # and nothing more, in the job that runs the pull request's code
    outputs:
      code: ${{ steps.review.outputs.code }}
    env:
      HEAD: ${{ github.event.pull_request.head.sha }}

    steps:
      - name: Check out the base, and never the pull request
        uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          fetch-depth: 0
          persist-credentials: false # only the steps that need the token get it

      - name: Fetch the pull request's commits, as git objects only
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git # stores no token: git asks gh, which reads GH_TOKEN
          git fetch --no-tags --no-recurse-submodules origin "$HEAD"

      - name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          # Ubuntu 24.04 restricts the unprivileged user namespaces that bubblewrap needs.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0

      - uses: astral-sh/setup-uv@v10.0.1
        with:
          enable-cache: false # a cache saved here would be trusted by the default branch's workflows

      - name: Install supervisor
        env:
          SOURCE: ${{ vars.SUPERVISOR_GIT_URL }}
        run: |
          uv tool install "git+${SOURCE:?Set the repository variable SUPERVISOR_GIT_URL}"
          uv tool dir --bin >> "$GITHUB_PATH"
          echo "SUPERVISOR_HOME=$RUNNER_TEMP/supervisor" >> "$GITHUB_ENV" # it must be outside the repository

      - name: Install the base's dependencies
        run: uv sync --locked # change this; an ignored .venv or node_modules is lent to every checkout

      - name: Review
        id: review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }} # sandboxed commands never see it
        run: |
          code=0
          supervisor review "$HEAD" --base HEAD --name pull-request --check ".venv/bin/python -m pytest -q" \
            --trust-config --sandbox required --network none --for 1h --max-budget-usd 10 \
            > "$RUNNER_TEMP/review.log" 2>&1 || code=$?
          # The log quotes the pull request, so the runner must not take its lines for workflow commands.
          fence=$(openssl rand -hex 16)
          echo "::stop-commands::$fence" && cat "$RUNNER_TEMP/review.log" && echo "::$fence::"
          echo "code=$code" >> "$GITHUB_OUTPUT"
          case $code in 0 | 2 | 3) ;; *) exit "$code" ;; esac # done, needs-human and halted all have a report

      - name: Collect the report
        run: |
          out="$RUNNER_TEMP/out" && mkdir "$out"
          supervisor report pull-request -o "$out/report.html"
          supervisor report pull-request -o "$out/report.sarif"
          supervisor report pull-request --format md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        with:
          name: review
          path: ${{ runner.temp }}/out

  publish: # on another machine, where none of the pull request's code has run
    needs: review
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      security-events: write # upload SARIF
      actions: read # the upload needs these two in a private repository
      contents: read

    steps:
      - uses: actions/download-artifact@v8
        with:
          name: review
          path: ${{ runner.temp }}/out

      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/out/report.sarif
          category: supervisor-review
          ref: refs/pull/${{ github.event.pull_request.number }}/head
          sha: ${{ github.event.pull_request.head.sha }}

      - name: Fail unless the review ended done
        if: needs.review.outputs.code != '0'
        run: |
          echo "::error::The review did not end done. Read the review job's summary."
          exit 1
