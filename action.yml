name: gpte
description: Turns a labelled issue or a /gpte comment into a tested draft pull request, with its cost.
branding:
  icon: git-pull-request
  color: green

inputs:
  github-token:
    description: The token for GitHub. An App's token or a PAT works too.
    default: ${{ github.token }}
  anthropic-api-key:
    description: The key for Anthropic. If empty, `ANTHROPIC_API_KEY` from `env` is used, or else workload identity.
  openai-api-key:
    description: The key for OpenAI or a compatible server. If empty, `OPENAI_API_KEY` from `env` is used, or else workload identity.
  model:
    description: Overrides the config's `model`.
  budget:
    description: Overrides the config's `budget`, in US dollars.
  task:
    description: The name of one task to run. A schedule without it runs every task.
  issue:
    description: The number of an issue to solve, for a manual or scheduled run.
  stage:
    description: "`all`; `solve`, which posts nothing; or `publish`, which needs no model key."
    default: all
  run-file:
    description: For `publish`, the run record that `solve` wrote.

outputs:
  outcome:
    description: How the run ended, such as `passed`, `untested` or `failing`.
    value: ${{ steps.gpte.outputs.outcome }}
  pr-url:
    description: The pull request's address.
    value: ${{ steps.gpte.outputs.pr-url }}
  pr-number:
    description: The pull request's number.
    value: ${{ steps.gpte.outputs.pr-number }}
  branch:
    description: The branch that holds the change.
    value: ${{ steps.gpte.outputs.branch }}
  cost:
    description: US dollars, unrounded. Empty when the price is unknown.
    value: ${{ steps.gpte.outputs.cost }}
  run-file:
    description: The path of the run record.
    value: ${{ steps.gpte.outputs.run-file }}

runs:
  using: composite
  steps:
    - name: Install gpte and its sandbox
      shell: bash
      run: |
        bash "$GITHUB_ACTION_PATH/setup/bubblewrap.sh" &
        bash "$GITHUB_ACTION_PATH/setup/install.sh" "$RUNNER_TEMP/gpte-install"
        wait

    - name: Run gpte
      id: gpte
      shell: bash
      env:
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_ANTHROPIC_API_KEY: ${{ inputs.anthropic-api-key }}
        INPUT_OPENAI_API_KEY: ${{ inputs.openai-api-key }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BUDGET: ${{ inputs.budget }}
        INPUT_TASK: ${{ inputs.task }}
        INPUT_ISSUE: ${{ inputs.issue }}
        INPUT_STAGE: ${{ inputs.stage }}
        INPUT_RUN_FILE: ${{ inputs.run-file }}
      run: |
        # An empty input must not blank a key that the workflow gave with `env`.
        for name in GITHUB_TOKEN ANTHROPIC_API_KEY OPENAI_API_KEY; do
          input=INPUT_$name
          if [ -n "${!input}" ]; then export "$name=${!input}"; fi
          unset "$input"
        done
        # With exec, a cancellation's signal reaches gpte. With -I, the project's own `bot` cannot.
        exec "$RUNNER_TEMP/gpte-install/venv/bin/python" -I -m bot action
