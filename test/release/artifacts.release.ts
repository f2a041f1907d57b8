import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { dump, load, loadAll } from 'js-yaml';
import { expect, test } from 'vitest';
import { folderWith, tideway } from '../cli.ts';
import { asYaml, configMap } from '../engine/objects.ts';
import { release, run, version } from './built.ts';
import { buildReleaseIn } from './source-copy.ts';
import { TOOLS } from './tools.ts';

const text = (...path: string[]) => readFileSync(join(...path), 'utf8');
const app = folderWith({ 'app.yaml': asYaml([configMap('settings')]) });

async function unpacked(name: string): Promise<string> {
  const folder = folderWith({});
  await run('tar', ['-xzf', join(release, name)], folder);
  return folder;
}

test('the checksums cover every file, and a build in another folder under another umask has the same', async () => {
  const { stdout } = await run('sha256sum', ['--check', 'SHA256SUMS'], release);
  expect(stdout.match(/: OK$/gm)).toHaveLength(readdirSync(release).length - 1);
  const other = join(folderWith({}), 'one/level/deeper');
  await buildReleaseIn(other, '077');
  expect(text(other, 'release/SHA256SUMS')).toBe(text(release, 'SHA256SUMS'));
});

test('the built Action checks without building', async () => {
  const action = join(await unpacked(`tideway-action-${version}.tgz`), 'action');
  const [build, , check] = (load(text(action, 'action.yml')) as any).runs.steps;
  await run('bash', ['-ec', build.run], action);
  const TIDEWAY = check.env.TIDEWAY.replace('${{ github.action_path }}', action);
  const summary = join(action, 'summary.md');
  await run('bash', ['-ec', check.run], app, { TIDEWAY, GITHUB_STEP_SUMMARY: summary });
  expect(text(summary)).toContain('Tideway: ok');
});

test('the files of the Krew manifest, linked as Krew does, are a kubectl plugin', async () => {
  const [{ uri, sha256, files, bin }] = (load(text(release, 'tideway.yaml')) as any).spec.platforms;
  const name = `tideway-${version}.tgz`;
  expect(uri).toBe(`https://github.com/example/tideway/releases/download/v${version}/${name}`);
  expect(text(release, 'SHA256SUMS')).toContain(`${sha256}  ${name}`);
  const [archive, store] = [await unpacked(name), folderWith({})];
  for (const { from, to } of files) cpSync(join(archive, from), join(store, to, from.split('/').at(-1)));
  symlinkSync(join(store, bin), join(store, 'kubectl-tideway'));
  const PATH = [store, process.env.PATH].join(delimiter);
  expect((await run('kubectl', ['tideway', 'check', '.'], app, { PATH })).stdout).toMatch(/^ok/m);
});

const chart = join(release, `tideway-chart-${version}.tgz`);
const byName = (objects: any[]) => Object.fromEntries(objects.map((o) => [`${o.kind}/${o.metadata.name}`, o]));

test.each([
  [[], []],
  [['--set=serveGrove=true'], ['--serve-grove']],
  [['--set=extraArgs={--log-level=debug},image.tag=2'], ['--log-level=debug', '--image=tideway:2']],
])('the chart with %j has what `manifests` prints', async (values, flags) => {
  const rendered = loadAll((await run('helm', ['template', 't', chart, '-n', '123', ...values])).stdout);
  const printed = loadAll((await tideway(['manifests', '-n', '123', ...flags])).stdout) as any[];
  const expected = byName(printed.filter(({ kind }) => kind !== 'Namespace'));
  expect(Object.keys(byName(rendered)).sort()).toEqual(Object.keys(expected).sort());
  expect(byName(rendered)).toMatchObject(expected);
});

test('the chart passes `tideway check` and `helm lint`, and its CRDs outlast an uninstall', async () => {
  const folder = join(await unpacked(`tideway-chart-${version}.tgz`), 'tideway');
  const { stdout } = await tideway(['check', folder, '--strict', '--set=serveGrove=true', '--format=json']);
  expect(JSON.parse(stdout)).toMatchObject({ verdict: 'ok', complete: true, deployer: 'helm', findings: [] });
  await run('helm', ['lint', '--strict', folder]);
  await run('helm', ['install', 'tideway', chart, '-n', 'charted', '--create-namespace']);
  await run('helm', ['uninstall', 'tideway', '-n', 'charted']);
  expect((await run('kubectl', ['get', 'crd', 'compositions.tideway.dev', '-o=name'])).stdout).toContain(
    'compositions',
  );
});

test("actionlint accepts the release workflow, the Action's steps and the manual's workflow", async () => {
  // actionlint reads only workflows, so it gets the Action's steps as a reusable one.
  const { inputs, runs } = load(text('action.yml')) as any;
  const typed = Object.entries<object>(inputs).map(([name, input]) => [name, { ...input, type: 'string' }]);
  const steps = {
    on: { workflow_call: { inputs: Object.fromEntries(typed) } },
    jobs: { action: { 'runs-on': 'ubuntu-latest', steps: runs.steps } },
  };
  const [, user] = /```yaml\n(name: tideway\n[^]*?)```/.exec(text('docs/ci.md'))!;
  const folder = folderWith({
    'action.yml': text('action.yml'),
    '.github/workflows/release.yaml': text('.github/workflows/release.yaml'),
    '.github/workflows/steps.yaml': dump(steps, { lineWidth: -1 }),
    '.github/workflows/user.yaml': user!.replace('OWNER/tideway@REF', './'),
  });
  mkdirSync(join(folder, '.git'));
  const linted = await run(join(TOOLS, 'actionlint'), ['-verbose', `-shellcheck=${TOOLS}/shellcheck`], folder);
  expect(linted.stderr).toContain('Found 0 errors in 3 files');
});
