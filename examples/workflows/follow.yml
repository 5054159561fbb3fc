# Beside gpte.yml. With `pull_request.follow` in the config, gpte mends its own pull requests unasked.
#
# It needs a GitHub App's token, and gpte.yml needs the same App's. What the workflow's own token
# pushes starts no CI until a person clicks, so no red run would ever come back here.
name: gpte follows up

on:
  workflow_run: # zizmor: ignore[dangerous-triggers] the branch's code runs only in gpte's sandbox
    workflows: [CI] # the `name` of each workflow that tests a pull request
    types: [completed]
    branches: [gpte/**]
  pull_request_review:
    types: [submitted]
  push:
    branches: [main] # the branch that gpte's pull requests are for

permissions: {}

jobs:
  follow:
    # A review with a command in it is for gpte.yml.
    if: >-
      github.event_name == 'push'
      || github.event.workflow_run.conclusion == 'failure'
      || github.event.workflow_run.conclusion == 'timed_out'
      || (github.event.review.state == 'changes_requested'
      && startsWith(github.event.pull_request.head.ref, 'gpte/')
      && github.event.pull_request.head.repo.full_name == github.repository
      && !contains(format(' {0}', github.event.review.body), ' /gpte')
      && !contains(github.event.review.body, fromJSON('"\n/gpte"')))
    runs-on: ubuntu-latest
    timeout-minutes: 55 # an App's token lasts an hour
    permissions:
      contents: read # check out the default branch
    concurrency:
      group: gpte-${{ github.event.pull_request.number || github.event.workflow_run.pull_requests[0].number || 'conflicts' }}
      queue: max
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          # Never a pull request's code: the steps below run outside the sandbox.
          ref: ${{ github.event.repository.default_branch || github.ref }}
          persist-credentials: false
      # Install what your tests need here.
      - uses: actions/create-github-app-token@1b10c78c7865c340bc4f6099eb2f838309f1e8c3 # v3.1.1
        id: app
        with:
          client-id: ${{ vars.GPTE_APP_CLIENT_ID }}
          private-key: ${{ secrets.GPTE_APP_PRIVATE_KEY }}
          permission-contents: write # push the branch
          permission-issues: write # comment
          permission-pull-requests: write # answer the threads, and update the description
          permission-actions: read # read which jobs failed, and their logs
      - uses: OWNER/gpte@REF # zizmor: ignore[unpinned-uses] a placeholder
        id: gpte
        with:
          github-token: ${{ steps.app.outputs.token }}
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.gpte.outputs.run-file
        with:
          name: gpte-run-${{ github.run_attempt }}
          path: ${{ steps.gpte.outputs.run-file }}
