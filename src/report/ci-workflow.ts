/**
 * The GitHub workflow that `init` prints. A pull request is checked out as a merge whose first parent is its base. It
 * has no filter on paths, since a required check that does not run blocks the merge.
 */
export const WORKFLOW = `name: tideway
on: [pull_request, merge_group]
permissions: { contents: read }
jobs:
  tideway:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 }
      - uses: OWNER/tideway@REF
        with:
          against: \${{ github.event.merge_group.base_sha || 'HEAD^' }}
`;
