name: Tideway check
description: Find install and teardown deadlocks in Kubernetes manifests, with no cluster.
branding:
  icon: anchor
  color: blue
inputs:
  path:
    description: Files or folders to check, one to a line. By default the targets in tideway.yaml, or else the whole repository.
    default: ''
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
    description: A file to write SARIF to, for code scanning. Accepted findings are left out.
    default: ''
  fetch:
    description: Download remote charts, repositories and artifacts, as tideway.lock pins them.
    default: 'true'
  cache:
    description: Keep the downloads in the cache of GitHub Actions.
    default: 'true'
runs:
  using: composite
  steps:
    - name: Build Tideway, unless this is the tag of a built Action
      shell: bash
      working-directory: ${{ github.action_path }}
      run: if [ -d src ]; then npm run --silent build; fi
    - name: Restore the downloads
      id: restore
      if: inputs.fetch == 'true' && inputs.cache == 'true'
      uses: actions/cache/restore@v4
      with:
        # Rendered output is left out, since it may hold Secrets.
        path: |
          ${{ runner.temp }}/tideway/artifacts
          ${{ runner.temp }}/tideway/charts
          ${{ runner.temp }}/tideway/files
          ${{ runner.temp }}/tideway/git
        key: tideway-sources-${{ hashFiles('**/tideway.lock') }}
        restore-keys: tideway-sources-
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
        CHECK_FETCH: ${{ inputs.fetch }}
      run: |
        summary=$(mktemp)
        flags=(--format=github "--output=markdown=$summary")
        if [ -n "$CHECK_AS" ]; then flags+=("--as=$CHECK_AS"); fi
        if [ -n "$CHECK_AGAINST" ]; then flags+=("--against=$CHECK_AGAINST"); fi
        if [ -n "$CHECK_BASELINE" ]; then flags+=("--baseline=$CHECK_BASELINE"); fi
        if [ -n "$CHECK_SARIF" ]; then flags+=("--output=code-scanning=$CHECK_SARIF"); fi
        if [ "$CHECK_STRICT" = true ]; then flags+=(--strict); fi
        if [ "$CHECK_FETCH" = true ]; then
          flags+=(--fetch)
          # A cache that an earlier step has filled with `tideway fetch` stays in use if nothing is fetched here.
          export TIDEWAY_CACHE="$RUNNER_TEMP/tideway"
        fi
        flags+=(--)
        while IFS= read -r path; do
          if [ -n "$path" ]; then flags+=("$path"); fi
        done <<< "$CHECK_PATH"

        status=0
        node "$TIDEWAY" check "${flags[@]}" || status=$?
        cat "$summary" >> "$GITHUB_STEP_SUMMARY"
        rm "$summary"
        exit "$status"
    - name: Save the downloads
      # A check that fails has fetched too.
      if: >-
        !cancelled() && steps.restore.outcome == 'success' && hashFiles('**/tideway.lock') != ''
        && steps.restore.outputs.cache-matched-key != format('tideway-sources-{0}', hashFiles('**/tideway.lock'))
      uses: actions/cache/save@v4
      with:
        path: |
          ${{ runner.temp }}/tideway/artifacts
          ${{ runner.temp }}/tideway/charts
          ${{ runner.temp }}/tideway/files
          ${{ runner.temp }}/tideway/git
        key: tideway-sources-${{ hashFiles('**/tideway.lock') }}
