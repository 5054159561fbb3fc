# In place of gpte.yml. The job that has the model's key cannot write, and the job that writes has
# no key. Give the `gpte-publish` environment required reviewers, who approve in between.
# In a private repository, GitHub offers those only on Enterprise plans.
name: gpte in two stages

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
    - cron: "17 4 * * 1"
  workflow_dispatch:
    inputs:
      task:
        description: The name of a task to run
      issue:
        description: The number of an issue to solve

permissions: {}

jobs:
  solve:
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
      contents: read # read the code
      issues: read # read the request
      pull-requests: read # read the review
      actions: read # read failed logs for /gpte fix
    concurrency:
      group: gpte-${{ github.event.issue.number || github.event.pull_request.number || inputs.issue || 'tasks' }}
      queue: max
    outputs:
      outcome: ${{ steps.gpte.outputs.outcome }}
      artifact: ${{ steps.record.outputs.artifact-id }}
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
          stage: solve
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          task: ${{ inputs.task }}
          issue: ${{ inputs.issue }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        id: record
        if: always() && steps.gpte.outputs.run-file
        with:
          name: gpte-run-${{ github.run_attempt }}
          path: ${{ steps.gpte.outputs.run-file }}

  publish:
    needs: solve
    # Red tests fail the first job, and that work is published too.
    if: >-
      !cancelled() && needs.solve.outputs.artifact
      && needs.solve.outputs.outcome != 'ignored' && needs.solve.outputs.outcome != 'refused'
    environment: gpte-publish
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # push the branch
      issues: write # comment, and take the label off
      pull-requests: write # open and update the draft
      actions: read # read who approved
    concurrency:
      group: gpte-publish-${{ github.event.issue.number || github.event.pull_request.number || inputs.issue || 'tasks' }}
      queue: max
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch || github.ref }}
          persist-credentials: false
      # An environment that is missing, or has no reviewers, lets a job through without a word.
      # To publish without an approval, delete this step.
      - name: Stop unless a person approved
        env:
          TOKEN: ${{ github.token }}
        run: |
          curl -fsS -H "Authorization: Bearer $TOKEN" \
            "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID/approvals" |
            grep -E '"state": ?"approved"' ||
            { echo '::error::Nobody approved. Give gpte-publish required reviewers.'; exit 1; }
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          artifact-ids: ${{ needs.solve.outputs.artifact }}
          path: ${{ runner.temp }}/solved
      - uses: OWNER/gpte@REF # zizmor: ignore[unpinned-uses] a placeholder
        with:
          stage: publish
          run-file: ${{ runner.temp }}/solved/run.json
          task: ${{ inputs.task }}
          issue: ${{ inputs.issue }}
