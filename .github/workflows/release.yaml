# Publishes a release for a tag such as v0.1.0. docs/releasing.md lists what it needs.
name: release
on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+']
permissions: {}
env:
  IMAGE: ${{ vars.IMAGE }}
jobs:
  test:
    runs-on: ubuntu-latest
    permissions: { contents: read }
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - name: Compare the tag with the version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')" && test -n "$IMAGE"
      - run: .ci/run

  publish:
    needs: test
    runs-on: ubuntu-latest
    # npm trusts this workflow by its OIDC token.
    permissions: { contents: write, id-token: write }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 24 }
      - run: npm run --silent release -- --repository "$GITHUB_REPOSITORY" --image "$IMAGE"
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Publish the image
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<< "$REGISTRY_PASSWORD"
          docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE:${GITHUB_REF_NAME#v}" --push .
      - name: Publish the package
        run: npm publish "./release/tideway-${GITHUB_REF_NAME#v}.tgz" --access public
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes
      - name: Tag the built Action
        env:
          GIT_INDEX_FILE: ${{ runner.temp }}/action-index
        run: |
          tar -xzf "release/tideway-action-${GITHUB_REF_NAME#v}.tgz" -C "$RUNNER_TEMP"
          git --work-tree "$RUNNER_TEMP/action" add --all --force
          commit=$(git -c user.name=release -c user.email=release@tideway.invalid \
            commit-tree "$(git write-tree)" -p HEAD -m "Build the Action of $GITHUB_REF_NAME")
          git push origin "$commit:refs/tags/action-$GITHUB_REF_NAME"
