// A review that shares reads, renders and proofs must equal one that does everything afresh.
import {
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { checkPaths, type CheckPathsOptions } from '../../src/app/check.ts';
import { filesUnder } from '../../src/load/files/files.ts';
import { programPath } from '../../src/load/programs/run-program.ts';
import { findingsJson } from '../../src/report/findings-json.ts';
import { findingsSarif } from '../../src/report/findings-sarif.ts';
import { findingsText } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { git } from '../git.ts';
import { checkout, configMap, repository, write } from '../load/repository.ts';
import { fleet, FLEET_URL } from './fleet.ts';

const sharing = vi.hoisted(() => ({ isOn: true, proved: [] as string[] }));

vi.mock('../../src/load/memo/remembered.ts', async (original) => {
  const real = await original<typeof import('../../src/load/memo/remembered.ts')>();
  return { ...real, rememberingReads: (work) => (sharing.isOn ? real.rememberingReads(work) : work()) };
});
vi.mock('../../src/check/phases/same-tree.ts', async (original) => {
  const real = await original<typeof import('../../src/check/phases/same-tree.ts')>();
  return { ...real, isSameTree: (one, other) => sharing.isOn && real.isSameTree(one, other) };
});
vi.mock('../../src/load/files/held-files.ts', async (original) => {
  const real = await original<typeof import('../../src/load/files/held-files.ts')>();
  const holdingFiles: typeof real.holdingFiles = (top, files, writeOut, work) =>
    sharing.isOn ? real.holdingFiles(top, files, writeOut, work) : (writeOut(), work());
  return { ...real, holdingFiles };
});
vi.mock('../../src/check/check.ts', async (original) => {
  const real = await original<typeof import('../../src/check/check.ts')>();
  return { ...real, checkTree: (root, options) => (sharing.proved.push(root.name), real.checkTree(root, options)) };
});
afterEach(() => vi.unstubAllEnvs());

type Flags = Partial<CheckPathsOptions>;

async function review(folder: string, flags: Flags, cache: string, shares = true) {
  sharing.isOn = shares;
  vi.stubEnv('TIDEWAY_CACHE', cache);
  const build = shares ? 'one' : undefined;
  return checkPaths([folder], { namespace: 'default', wait: true, against: 'HEAD', build, ...flags }).then(
    (result) => ({
      json: JSON.stringify(findingsJson(result), undefined, 1),
      text: findingsText(result, { colours: coloursFor({}), width: 100, verbose: true }),
      sarif: findingsSarif({ ...result, reordered: undefined }, '1.0.0'),
      fails: result.fails,
    }),
    (error) => ({ json: JSON.stringify(error.problems ?? String(error)), fails: 'as bad input' }),
  );
}

const wave = (number: number) => `metadata:\n  annotations: { argocd.argoproj.io/sync-wave: '${number}' }\n`;
const OLD_FAULT = `
apiVersion: batch/v1
kind: Job
${wave(-1)}  name: migrate
  labels: &labels { a: b }
spec:
  template:
    metadata: { labels: *labels }
    spec: { containers: [{ name: a, name: b, image: a, envFrom: [{ configMapRef: { name: late } }] }] }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: late } }
`;
const OLD_ADVICE = `
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: frontend, namespace: shop }
spec:
  dependsOn:
    - name: databse
---
{ apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: { name: database, namespace: shop } }
`;
const BASE = 'apps/app-0/base';

interface Editor {
  readonly flags: { -readonly [Key in keyof Flags]: Flags[Key] };
  readonly cluster: string;
  write(files: Record<string, unknown>): void;
  replace(file: string, text: string | RegExp, by: string): void;
  remove(file: string): void;
  rename(file: string, to: string): void;
  commit(): void;
}

const outside = (content: object): string => join(repository({ 'given.yaml': content }), 'given.yaml');

type Edits = Record<string, (editor: Editor) => void>;

const FILE_EDITS: Edits = {
  values: (e) => e.replace(`values/service-0/${e.cluster}.yaml`, /host: /, 'host: new.'),
  base: (e) => e.replace(`${BASE}/secret.yaml`, /^metadata:\n(?! {2}ann)/m, wave(3)),
  template: (e) => e.replace('charts/web/templates/settings.yaml', /^metadata:\n(?! {2}ann)/m, wave(2)),
  'new template': (e) => e.write({ 'charts/web/templates/more.yaml': configMap('more') }),
  comment: (e) => e.replace(`clusters/${e.cluster}/migrate.yaml`, /^/, '# Moves each line.\n'),
  cure: (e) => e.replace(`clusters/${e.cluster}/migrate.yaml`, "'-1'", "'1'"),
  order: (e) => e.replace(`clusters/${e.cluster}/app-0.yaml`, /sync-wave: .*/, "sync-wave: '-2'"),
  'new file': (e) => e.write({ [`clusters/${e.cluster}/more.yaml`]: configMap('more') }),
  'removed Application': (e) => e.remove(`clusters/${e.cluster}/service-0.yaml`),
  'removed resource': (e) => e.remove(`${BASE}/service.yaml`),
  'renamed file': (e) => e.rename(`clusters/${e.cluster}/migrate.yaml`, `clusters/${e.cluster}/job.yaml`),
  'renamed overlay': (e) => e.rename(`apps/app-0/overlays/${e.cluster}`, 'apps/app-0/overlays/other'),
  'a file that is probed for': (e) =>
    e.write({ [`apps/app-0/overlays/${e.cluster}/.argocd-source.yaml`]: { kustomize: { nameSuffix: '-b' } } }),
  settings: (e) => e.write({ 'tideway.yaml': { helm: { kubeVersion: '1.30.0' } } }),
  lock: (e) => {
    const pin = { kind: 'git', url: 'example.com/acme/other', ref: 'main', commit: 'a'.repeat(40) };
    e.write({ 'tideway.lock': { version: 1, sources: [pin] } });
  },
};

/** Each of these may change the result of an entry point, and none changes a manifest that it has. */
const OTHER_EDITS: Edits = {
  rule: (e) => {
    const match = { kind: 'ServiceAccount', where: "self.metadata.namespace == 'app-0'" };
    const rule = { name: 'own', match, to: 'apply', needs: { kind: 'Deployment' }, because: 'It is so.' };
    e.write({ 'tideway.yaml': { rules: [rule] } });
  },
  strict: (e) => (e.flags.strict = true),
  phase: (e) => (e.flags.phase = e.flags.phase ? undefined : 'update'),
  deployer: (e) => (e.flags.as = e.flags.as ? undefined : { name: 'tideway' }),
  'moved lines': (e) => e.replace('envs/flux/all.yaml', 'spec:\n', 'spec:\n\n'),
  "Argo CD's settings in another entry point": (e) => {
    const data = { 'resource.customizations.health.argoproj.io_Application': 'hs = {}' };
    e.write({ 'envs/argocd/settings.yaml': { ...configMap('argocd-cm'), data } });
  },
  'the missing name in another entry point': (e) =>
    e.write({ 'envs/other/all.yaml': OLD_ADVICE.split('---')[1]!.replace('database', 'databse') }),
  severity: (e) => e.write({ 'tideway.yaml': { severity: [{ code: 'missing-dependency', level: 'error' }] } }),
  accept: (e) =>
    e.write({ 'tideway.yaml': { accept: [{ code: 'missing-dependency', object: '*/frontend', reason: 'Known.' }] } }),
  'rule file': (e) => {
    const rule = { name: 'given', match: { kind: 'Ingress' }, neverReady: true, because: 'It is so.' };
    e.flags.rules = [outside({ rules: [rule] })];
  },
  baseline: (e) => {
    const deadlock = ['install: Job.batch/argocd/migrate needs ConfigMap/argocd/late'];
    e.flags.baseline = outside({ version: 1, deadlock, race: [] });
  },
  snapshot: (e) => {
    // A time to come keeps its age at 0 in both runs.
    const empty = { kinds: {}, objects: {}, unseen: [], end: true };
    e.flags.snapshot = outside({ snapshot: 1, takenAt: '2999-01-01T00:00:00Z', ...empty });
  },
};

const EDITS: Edits = { ...FILE_EDITS, ...OTHER_EDITS, commit: (e) => e.commit() };

/** Two clusters with a fault that has a fix, a clean one, and an entry point with advice that has no fix. */
function editedFleet() {
  const { files } = fleet({ clusters: 3, apps: 1, releases: 1 });
  const folder = checkout({
    ...files,
    'clusters/cluster-0/migrate.yaml': OLD_FAULT,
    'clusters/cluster-1/migrate.yaml': OLD_FAULT,
    'envs/flux/all.yaml': OLD_ADVICE,
  });
  git(folder, 'remote', 'set-url', 'origin', FLEET_URL);
  const at = (file: string): string => join(folder, file);
  const editor: Omit<Editor, 'cluster'> = {
    flags: {},
    write: (added) => write(folder, added),
    replace: (file, text, by) =>
      existsSync(at(file)) && write(folder, { [file]: readFileSync(at(file), 'utf8').replace(text, by) }),
    remove: (file) => rmSync(at(file), { force: true }),
    rename: (file, to) => existsSync(at(file)) && !existsSync(at(to)) && renameSync(at(file), at(to)),
    commit: () => git(folder, 'add', '.') + git(folder, 'commit', '--allow-empty', '--message=Next'),
  };
  return { folder, editor };
}

const SEEDS = Number(process.env.SEEDS ?? 2);
const [STEPS, EDITS_PER_STEP] = [2, 6];

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  'after random edits, a review equals one that shares nothing (seed %i)',
  async (seed) => {
    let state = seed + 1;
    const below = (limit: number): number => (state = (state * 48_271) % (2 ** 31 - 1)) % limit;
    const { folder, editor } = editedFleet();
    const cache = repository({});
    expect((await review(folder, {}, cache)).json).toContain('"change": "unchanged"');

    const [left, made] = [Object.keys(EDITS), [] as string[]];
    for (let step = 0; step < STEPS; step++) {
      for (let edit = 0; edit < EDITS_PER_STEP; edit++) {
        made.push(...left.splice(below(left.length), 1));
        EDITS[made.at(-1)!]!({ ...editor, cluster: `cluster-${below(3)}` });
      }
      const afresh = await review(folder, editor.flags, repository({}), false);
      // The first fills the cache, and the second reads what the first has stored.
      expect(await review(folder, editor.flags, cache), made.join(', ')).toEqual(afresh);
      expect(await review(folder, editor.flags, cache), made.join(', ')).toEqual(afresh);
    }
  },
  300_000,
);

test('a stored result is not used once an edit that bears on it is in both revisions', async () => {
  const { folder, editor } = editedFleet();
  const cache = repository({});
  await review(folder, {}, cache);
  for (const [name, edit] of Object.entries({ base: FILE_EDITS.base!, ...OTHER_EDITS })) {
    edit({ ...editor, cluster: 'cluster-2' });
    editor.commit();
    const shared = await review(folder, editor.flags, cache);
    expect(shared.fails, `${name}: ${shared.json}`).not.toBe('as bad input');
    expect(shared, name).toEqual(await review(folder, editor.flags, cache, false));
    git(folder, 'reset', '--hard', 'HEAD^');
    for (const flag of Object.keys(editor.flags)) delete editor.flags[flag as keyof Flags];
  }
}, 300_000);

test('stores results without manifests, for one build, and takes a damaged entry for none', async () => {
  const { folder } = editedFleet();
  const cache = repository({});
  const proved = async (flags: Flags = {}): Promise<string[]> => {
    sharing.proved = [];
    expect(await review(folder, flags, cache)).toEqual(afresh);
    return sharing.proved.map((label) => basename(dirname(label)));
  };
  const afresh = await review(folder, {}, cache, false);
  const all = await proved();
  expect(all).toHaveLength(4);
  // The diff of a fix is made from functions, which cannot be stored.
  expect(await proved()).toEqual(['cluster-0', 'cluster-1']);
  expect(await proved({ build: 'another' })).toEqual(all);

  const entriesIn = (section: string): string[] => filesUnder(join(cache, section));
  const stored = entriesIn('checked').map((file) => readFileSync(file, 'utf8'));
  expect(stored.join()).toContain('missing-dependency');
  expect(stored.join()).not.toMatch(/not-a-real-token|apiVersion/);
  for (const file of entriesIn('checked')) writeFileSync(file, readFileSync(file, 'utf8').replace('unproven', 'retry'));
  expect(await proved()).toEqual(all.filter((name) => name !== 'cluster-2'));
  for (const file of [...entriesIn('checked'), ...entriesIn('rendered')]) truncateSync(file, 300);
  expect(await proved()).toEqual(all);
}, 120_000);

test("a helmfile's templates see the variables of this run, and the helpers of each revision", async () => {
  const folder = checkout({
    'helmfile.yaml.gotmpl': 'releases: [{name: {{ include "name" . }}, chart: ./chart}]\n',
    '_name.tpl': '{{ define "name" }}{{ env "RELEASE" }}{{ end }}',
    'chart/Chart.yaml': { apiVersion: 'v2', name: 'chart', version: '1.0.0' },
    'chart/templates/a.yaml': `{apiVersion: example.com/v1, kind: Thing, metadata: {name: '{{ .Release.Name }}'}}`,
  });
  const cache = repository({});
  vi.stubEnv('RELEASE', 'first');
  expect((await review(folder, {}, cache)).json).toContain('"name": "first"');
  expect(readdirSync(join(cache, 'checked'))).toHaveLength(1);
  vi.stubEnv('RELEASE', 'second');
  const second = await review(folder, {}, cache);
  expect(second.json).toContain('"name": "second"');
  expect(second).toEqual(await review(folder, {}, cache, false));
}, 120_000);

test('renders again when a shim that stays the same leads to another version of Helm', async () => {
  const { files } = fleet({ clusters: 0, apps: 0, releases: 1 });
  const chart = join(checkout(files), 'charts/web');
  const newer = `[ "$1" = version ] && echo v9 || '${programPath('helm')}' "$@" | sed 's/^kind: Ingress/kind: Other/'`;
  const bin = repository({ helm: '#!/bin/sh\n. "${0%/*}/chosen"\n', chosen: `exec '${programPath('helm')}' "$@"` });
  chmodSync(join(bin, 'helm'), 0o755);
  vi.stubEnv('PATH', bin + delimiter + process.env.PATH);
  const cache = repository({});
  const first = await review(chart, {}, cache);
  write(bin, { chosen: newer });
  const second = await review(chart, {}, cache);
  expect(second).not.toEqual(first);
  expect(second).toEqual(await review(chart, {}, repository({}), false));
}, 120_000);
