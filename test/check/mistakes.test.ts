import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { findingsJson } from '../../src/report/findings-json.ts';
import { folderWith } from '../cli.ts';

type Files = Record<string, string | undefined>;

const flux =
  (group: string, kind: string) =>
  (name: string, spec: string, namespace = 'flux-system') =>
    `---\napiVersion: ${group}.toolkit.fluxcd.io/v1\nkind: ${kind}\nmetadata: {name: ${name}, namespace: ${namespace}}\nspec:\n  ${spec}\n`;
const kustomization = (name: string, more = '', path = `./${name}`, source = 'flux-system') =>
  flux('kustomize', 'Kustomization')(
    name,
    `sourceRef: {kind: GitRepository, name: ${source}}\n  path: ${path}\n  ${more}`,
  );
const release = flux('helm', 'HelmRelease');
const git = (name: string) => flux('source', 'GitRepository')(name, `url: https://example.com/${name}`);
const application = (name: string, source: string, url = 'https://example.com/gitops') =>
  `---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: ${name}, namespace: argocd}\nspec:\n  destination: {namespace: default}\n  source:\n    repoURL: ${url}\n    ${source}\n`;
const configMap = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}, namespace: default}\n`;
const chart = (data: string) => ({
  'chart/Chart.yaml': 'apiVersion: v2\nname: chart\nversion: 1.0.0\n',
  'chart/values-prod.yaml': 'a: b\n',
  'chart/templates/cm.yaml': `${configMap('c')}data:\n  a: ${data}\n`,
});

const FOLDERS = { 'infra/cm.yaml': configMap('a'), 'apps/cm.yaml': configMap('b') };
const cluster = (...objects: string[]) => ({ ...FOLDERS, 'clusters/prod/all.yaml': objects.join('') });
const [infra, apps] = [kustomization('infra'), kustomization('apps', 'dependsOn: [{name: infra}]')];
const needing = (entry: string) => kustomization('apps', `dependsOn: [${entry}]`);
const unfetched = git('other') + kustomization('far', '', './far', 'other');

/** Checks the files with the change laid over them, against the files as they were. Without a change, it is a plain run. */
async function review(before: Files, change?: Files) {
  const under = (name: string, files: Files) =>
    Object.entries(files).flatMap(([path, text]) => (text === undefined ? [] : [[`${name}/${path}`, text]]));
  const top = folderWith(Object.fromEntries([...under('before', before), ...under('after', { ...before, ...change })]));
  const against = change && join(top, 'before');
  const result = await checkPaths([join(top, 'after')], { namespace: 'default', wait: true, against });
  const lines = result.findings.map(({ kind, code, change, help, chain: [link] }) => {
    const place = `${link!.origin?.file.replace(/.*\/after\//, '')}:${link!.origin?.line}`;
    return [change, kind, code, place, help?.startsWith('did you mean') && help].filter(Boolean).join(' ');
  });
  return { ...result, lines };
}

async function expectFailure(before: Files, change: Files, finding: string) {
  expect(await review(before, change)).toMatchObject({ fails: true, lines: [`new deadlock ${finding}`] });
}

describe('a dependsOn', () => {
  const AT = 'missing-dependency clusters/prod/all.yaml:16';

  it('with a typo fails, and is no longer assumed to be Ready', async () => {
    const result = await review(cluster(infra, apps), cluster(infra, needing('{name: infrra}')));
    expect(result.lines).toEqual([`new deadlock ${AT} did you mean Kustomization infra?`]);
    expect(result.fails).toBe(true);
    expect(result.assumed.filter(({ message }) => message.includes('infrra'))).toEqual([]);
  });

  it('in the wrong namespace fails', () =>
    expectFailure(
      cluster(infra, apps),
      cluster(infra, needing('{name: infra, namespace: apps}')),
      `${AT} did you mean Kustomization flux-system/infra?`,
    ));

  it('whose target is taken away fails, even beside an unread source', () =>
    expectFailure(cluster(apps, infra, unfetched), cluster(apps, unfetched), AT.replace('16', '8')));

  it('with an unlike name fails only if everything was read', async () => {
    await expectFailure(cluster(infra, apps), cluster(infra, needing('{name: database}')), AT);
    const beside = await review(
      cluster(infra, apps, unfetched),
      cluster(infra, needing('{name: database}'), unfetched),
    );
    expect(beside).toMatchObject({ fails: false, lines: [] });
  });

  it.each([
    ['moved into an unread source', cluster(infra, apps), cluster(apps, unfetched)],
    [
      'named by others before',
      cluster(apps),
      cluster(apps, kustomization('more', 'dependsOn: [{name: infra}]', './infra')),
    ],
    ['a variable', cluster(infra, apps), cluster(infra, needing('{name: "${BASE}"}'))],
    ['the bootstrap', cluster(infra, apps), cluster(infra, needing('{name: flux-system}'))],
  ])('passes if its target is %s', async (_, before, change) => {
    expect((await review(before, change)).fails).toBe(false);
  });

  it('is advice if it is old, and in a plain run', async () => {
    const files = cluster(infra, needing('{name: infrra}'));
    const advice = `unproven ${AT} did you mean Kustomization infra?`;
    expect(await review(files, {})).toMatchObject({ fails: false, lines: [`unchanged ${advice}`] });
    expect(await review(files)).toMatchObject({ fails: false, verdict: 'ok', lines: [advice] });
  });

  it('is not blamed on the change that makes its source readable', async () => {
    const files = {
      ...cluster(infra),
      'infra/more.yaml': needing('{name: infrra}'),
      'infra/kustomization.yaml': 'resources: [more.yaml, gone.yaml]',
    };
    expect((await review(files, { 'infra/kustomization.yaml': 'resources: [more.yaml]' })).fails).toBe(false);
  });
});

it('fails on a chartRef with a typo, though no chart was fetched', () => {
  const source = flux('source', 'OCIRepository')('podinfo', 'url: oci://example.com/podinfo');
  const files = (name: string) => cluster(release('web', `chartRef: {kind: OCIRepository, name: ${name}}`), source);
  return expectFailure(
    files('podinfo'),
    files('podinof'),
    'missing-source clusters/prod/all.yaml:6 did you mean OCIRepository podinfo?',
  );
});

describe('a path', () => {
  const overlay = { ...cluster(infra), 'infra/kustomization.yaml': 'resources:\n  - cm.yaml\n' };

  it('of a Kustomization fails', () =>
    expectFailure(
      cluster(infra),
      cluster(kustomization('infra', '', './infr')),
      'missing-path clusters/prod/all.yaml:7 did you mean ./infra?',
    ));

  it('of a new Application fails if its repository is the one being checked', async () => {
    const old = application('infra', 'path: infra');
    const at = 'missing-path clusters/prod/all.yaml:18 did you mean apps?';
    await expectFailure(cluster(old), cluster(old, application('apps', 'path: aps')), at);
    const other = application('apps', 'path: aps', 'https://example.com/other');
    expect(await review(cluster(old), cluster(old, other))).toMatchObject({ fails: false, lines: [] });
  });

  it('in another source that is not in the input is only unread', async () => {
    const far = kustomization('far', '', './far', 'made-by-terraform');
    const result = await review(cluster(infra, far), cluster(infra, far, far.replace('name: far', 'name: further')));
    expect(result).toMatchObject({ fails: false, lines: [] });
  });

  it('of a resource that was renamed fails, and stays among the unread', async () => {
    const result = await review(overlay, { 'infra/cm.yaml': undefined, 'infra/cm.yml': configMap('a') });
    expect(result.lines).toEqual(['new deadlock missing-path infra/kustomization.yaml:2 did you mean cm.yml?']);
    expect(findingsJson(result)).toMatchObject({
      verdict: 'deadlock',
      complete: false,
      unread: [{ code: 'source-missing' }],
    });
  });

  it('of a patch fails beside a chart that was not fetched', () => {
    const charts = 'helmCharts: [{name: far, repo: https://example.com, version: 1.0.0}]\n';
    const change = { 'infra/kustomization.yaml': `${charts}patches:\n  - path: gone.yaml\n` };
    return expectFailure(
      { ...overlay, 'infra/kustomization.yaml': charts },
      change,
      'missing-path infra/kustomization.yaml:3',
    );
  });

  it('of a values file fails, unless it may be missing', async () => {
    const files = (helm: string) => ({
      ...chart('b'),
      'app.yaml': application('web', `path: chart\n    helm: {${helm}}`),
    });
    const [right, wrong] = ['valueFiles: [values-prod.yaml]', 'valueFiles: [values-prd.yaml]'];
    await expectFailure(files(right), files(wrong), 'missing-path app.yaml:10 did you mean values-prod.yaml?');
    expect((await review(files(right), files(`${wrong}, ignoreMissingValueFiles: true`))).fails).toBe(false);
  });

  it('that takes a label of an unknown cluster is advice', async () => {
    const old = application('infra', 'path: infra');
    const template = `{metadata: {name: web}, spec: {source: {repoURL: https://example.com/gitops, path: 'apps/{{metadata.labels.env}}'}}}`;
    const set = `---\napiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: web}\nspec: {generators: [{clusters: {}}], template: ${template}}`;
    const { fails, lines } = await review(cluster(old), cluster(old, set));
    expect({ fails, lines }).toEqual({ fails: false, lines: [expect.stringMatching(/^new unproven missing-path/)] });
  });

  it('of a values file in another repository is only unread, though a local folder has the same name', async () => {
    const sources = `[{repoURL: https://example.com/charts, chart: web, helm: {valueFiles: [$far/apps/web.yaml]}}, {repoURL: https://example.com/far, ref: far}]`;
    const app = application('web', '').replace(/source:[^]*/, `sources: ${sources}`);
    const top = folderWith({ ...FOLDERS, 'app.yaml': app });
    execFileSync('git', ['init', '--quiet', top]);
    execFileSync('git', ['-C', top, 'remote', 'add', 'origin', 'https://example.com/gitops']);
    const result = await checkPaths([top], { namespace: 'default', wait: true, against: folderWith(FOLDERS) });
    expect(result).toMatchObject({ findings: [], unread: [{ object: { name: 'web' } }] });
  });

  it('that was missing before does not fail, and neither does a plain run', async () => {
    const files = { ...overlay, 'infra/cm.yaml': undefined };
    const advice = 'unproven missing-path infra/kustomization.yaml:2';
    expect(await review(files, {})).toMatchObject({ fails: false, lines: [`unchanged ${advice}`] });
    expect(await review(files)).toMatchObject({ fails: false, lines: [advice] });
  });

  it('of an overlay that no source refers to fails', () =>
    expectFailure(
      { 'a/kustomization.yaml': 'resources: [cm.yaml]', 'a/cm.yaml': configMap('a'), ...chart('b') },
      { 'a/cm.yaml': undefined },
      'missing-path a/kustomization.yaml:1',
    ));
});

describe('a build', () => {
  const app = { 'app.yaml': application('web', 'path: chart') };
  const AT = 'build-failed chart/templates/cm.yaml:5';
  const REQUIRED = '{{ required "give x" .Values.x }}';

  it('that the change breaks fails, at the line of the template', () =>
    expectFailure({ ...app, ...chart('b') }, chart(REQUIRED), AT));

  it('fails if the change breaks a chart with its test values', async () => {
    const result = await review({ ...chart('b'), 'chart/ci/a-values.yaml': 'a: b' }, chart(REQUIRED));
    expect(result).toMatchObject({ fails: true, lines: [`new unproven ${AT}`, `new deadlock ${AT}`] });
  });

  it('fails on a template that cannot be parsed, though a dependency was not fetched', () => {
    const dependency = 'dependencies: [{name: far, version: 1.0.0, repository: https://example.com}]';
    const { 'chart/Chart.yaml': metadata, ...broken } = chart('{{ nofunction }}');
    return expectFailure({ ...chart('b'), 'chart/Chart.yaml': metadata + dependency }, broken, AT);
  });

  it('is only unread if its Application comes from a chart that was given no values', async () => {
    const files = { ...chart('b'), 'chart/templates/app.yaml': application('web', 'path: infra/{{ .Values.env }}x') };
    const result = await review({ ...FOLDERS, ...files, 'all.yaml': application('infra', 'path: infra') });
    expect(result).toMatchObject({ lines: [], unread: [{ object: { name: 'web' } }] });
  });

  it.each([
    ['asks about the cluster', app, '{{ if not (.Capabilities.APIVersions.Has "a/v1") }}{{ fail "no a" }}{{ end }}'],
    ['has only its default values', {}, REQUIRED],
    [
      'lacks values that are in the cluster',
      cluster(
        release(
          'web',
          'chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}\n  valuesFrom: [{kind: Secret, name: x}]',
        ),
      ),
      REQUIRED,
    ],
  ])('is advice if the chart %s', async (_, files, data) => {
    const result = await review({ ...files, ...chart('b') }, chart(data));
    expect(result).toMatchObject({ fails: false, lines: [`new unproven ${AT}`] });
  });
});
