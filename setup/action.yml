name: Set up gpte
description: Puts the `gpte` command on PATH, for steps such as `gpte tasks --json`.

runs:
  using: composite
  steps:
    - name: Install gpte
      shell: bash
      run: | # zizmor: ignore[github-env] The folder holds one file, which this step writes.
        bash "$GITHUB_ACTION_PATH/install.sh" "$RUNNER_TEMP/gpte-install"
        echo "$RUNNER_TEMP/gpte-install/bin" >>"$GITHUB_PATH"
