name: Tideway check
description: Find install and teardown deadlocks in Kubernetes manifests, with no cluster.
branding:
  icon: anchor
  color: blue
inputs:
  path:
    description: Files or folders to check, one to a line.
    default: .
  as:
    description: The deployer, such as argocd or helm@3. Detected by default.
    default: ''
  against:
    description: A git ref to compare with. It must have been fetched.
    default: ''
  baseline:
    description: A baseline file, whose findings do not fail the check.
    default: ''
  strict:
    description: Also fail on a teardown race, and on anything unread.
    default: 'false'
  sarif:
    description: A file to write SARIF to, for code scanning.
    default: ''
runs:
  using: composite
  steps:
    - name: Build Tideway
      shell: bash
      working-directory: ${{ github.action_path }}
      run: npm run --silent build
    - name: Check
      shell: bash
      # Inputs reach the script through the environment, so that none is read as shell.
      env:
        TIDEWAY: ${{ github.action_path }}/dist/tideway.cjs
        CHECK_PATH: ${{ inputs.path }}
        CHECK_AS: ${{ inputs.as }}
        CHECK_AGAINST: ${{ inputs.against }}
        CHECK_BASELINE: ${{ inputs.baseline }}
        CHECK_STRICT: ${{ inputs.strict }}
        CHECK_SARIF: ${{ inputs.sarif }}
      run: |
        flags=()
        paths=()
        if [ -n "$CHECK_AS" ]; then flags+=("--as=$CHECK_AS"); fi
        if [ -n "$CHECK_AGAINST" ]; then flags+=("--against=$CHECK_AGAINST"); fi
        if [ -n "$CHECK_BASELINE" ]; then flags+=("--baseline=$CHECK_BASELINE"); fi
        if [ "$CHECK_STRICT" = true ]; then flags+=(--strict); fi
        while IFS= read -r path; do
          if [ -n "$path" ]; then paths+=("$path"); fi
        done <<< "$CHECK_PATH"
        check() { node "$TIDEWAY" check --format "$1" "${flags[@]}" -- "${paths[@]}"; }

        status=0
        check github || status=$?
        if [ "$status" -le 1 ]; then
          check markdown >> "$GITHUB_STEP_SUMMARY" || true
          if [ -n "$CHECK_SARIF" ]; then check sarif > "$CHECK_SARIF" || true; fi
        fi
        exit "$status"
