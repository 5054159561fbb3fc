name: gpte

on:
  issues:
    types: [labeled]
  issue_comment: # zizmor: ignore[dangerous-triggers] gpte obeys only people who can write
    types: [created]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  schedule:
    - cron: "17 4 * * 1" # runs the config's tasks, if it has any
  workflow_dispatch:
    inputs:
      task:
        description: The name of a task to run
      issue:
        description: The number of an issue to solve

permissions: {}

jobs:
  gpte:
    # A command starts a word, unlike the `/gpte` in a link to one of gpte's branches.
    if: >-
      github.event.label.name == 'gpte'
      || contains(format(' {0}', github.event.comment.body || github.event.review.body), ' /gpte')
      || contains(github.event.comment.body || github.event.review.body, fromJSON('"\n/gpte"'))
      || github.event_name == 'schedule'
      || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write # push the branch
      issues: write # comment, and take the label off
      pull-requests: write # open and update the draft
      actions: read # read failed logs for /gpte fix
    concurrency:
      group: gpte-${{ github.event.issue.number || github.event.pull_request.number || inputs.issue || 'tasks' }}
      queue: max
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Never a pull request's code: the steps below run outside the sandbox.
          ref: ${{ github.event.repository.default_branch || github.ref }}
          persist-credentials: false
      # Install what your tests need here.
      - uses: OWNER/gpte@REF # zizmor: ignore[unpinned-uses] a placeholder
        id: gpte
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          task: ${{ inputs.task }}
          issue: ${{ inputs.issue }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpte.outputs.run-file
        with:
          name: gpte-run-${{ github.run_attempt }}
          path: ${{ steps.gpte.outputs.run-file }}
