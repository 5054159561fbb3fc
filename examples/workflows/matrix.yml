# Runs each task, and each labelled issue that is still waiting, in a job of its own.
# Beside gpte.yml, remove that workflow's `schedule`.
name: gpte matrix

on:
  schedule:
    - cron: "17 4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  list:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read # read the config
      issues: read # find labelled issues, and who labelled them
    outputs:
      matrix: ${{ steps.tasks.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch || github.ref }}
          persist-credentials: false
      - uses: OWNER/gpte/setup@REF # zizmor: ignore[unpinned-uses] a placeholder
      - id: tasks
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          matrix=$(gpte tasks --json)
          echo "matrix=${matrix//$'\n'/}" >>"$GITHUB_OUTPUT"

  gpte:
    needs: list
    # GitHub fails a job whose matrix is empty.
    if: toJSON(fromJSON(needs.list.outputs.matrix).include) != '[]'
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        include: ${{ fromJSON(needs.list.outputs.matrix).include }}
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write # push the branch
      issues: write # comment, and take the label off
      pull-requests: write # open and update the draft
    concurrency:
      group: gpte-${{ matrix.issue || format('task-{0}', matrix.task) }}
      queue: max
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch || github.ref }}
          persist-credentials: false
      # Install what your tests need here.
      - uses: OWNER/gpte@REF # zizmor: ignore[unpinned-uses] a placeholder
        id: gpte
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          task: ${{ matrix.task }}
          issue: ${{ matrix.issue }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpte.outputs.run-file
        with:
          name: gpte-run-${{ github.run_attempt }}-${{ matrix.issue || format('task-{0}', matrix.task) }}
          path: ${{ steps.gpte.outputs.run-file }}
