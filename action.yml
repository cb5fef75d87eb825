name: forelink
description: Predict link failures in CUDA, MPI, Fortran, C and C++ builds, with no compiler or GPU on the runner.
branding:
  icon: link
  color: green
inputs:
  path:
    description: The folder to check.
    default: .
  args:
    description: More options, split at white space, such as `--site cluster -D USE_CUDA=1`.
    default: ""
runs:
  using: composite
  steps:
    - id: source
      name: Identify this version
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock analyzers queries server -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
        echo "key=$(uname -sm | tr ' ' -)-${ImageOS:-}-${digest%% *}" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/forelink
        key: forelink-${{ steps.source.outputs.key }}
    - if: steps.cache.outputs.cache-hit != 'true'
      name: Build forelink
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/server" --root "$RUNNER_TEMP/forelink"
    # Saved before the check, because a job that fails saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/forelink
        key: forelink-${{ steps.source.outputs.key }}
    - name: Check
      shell: bash
      env:
        FORELINK_PATH: ${{ inputs.path }}
        FORELINK_ARGS: ${{ inputs.args }}
      run: |
        read -r -d '' -a args <<<"$FORELINK_ARGS" || true
        "$RUNNER_TEMP/forelink/bin/forelink" --check --format github "${args[@]}" -- "$FORELINK_PATH"
