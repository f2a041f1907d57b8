// A review that shares reads, renders and proofs must equal one that does everything afresh.
import { chmodSync, existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { checkPaths, type CheckPathsOptions } from '../../src/app/check.ts';
import { programPath } from '../../src/load/programs/run-program.ts';
import { findingsJson } from '../../src/report/findings-json.ts';
import { checkout, configMap, git, repository, write } from '../load/repository.ts';
import { fleet, FLEET_URL } from './fleet.ts';

const sharing = vi.hoisted(() => ({ isOn: true, sameTrees: 0 }));

vi.mock('../../src/load/memo/remembered.ts', async (original) => {
  const real = await original<typeof import('../../src/load/memo/remembered.ts')>();
  return { ...real, rememberingReads: (work) => (sharing.isOn ? real.rememberingReads(work) : work()) };
});
vi.mock('../../src/check/phases/same-tree.ts', async (original) => {
  const real = await original<typeof import('../../src/check/phases/same-tree.ts')>();
  return { isSameTree: (one, other) => sharing.isOn && real.isSameTree(one, other) && ++sharing.sameTrees > 0 };
});
afterEach(() => vi.unstubAllEnvs());

type Flags = Partial<CheckPathsOptions>;

async function review(folder: string, flags: Flags, cache: string, shares = true) {
  sharing.isOn = shares;
  vi.stubEnv('TIDEWAY_CACHE', cache);
  return checkPaths([folder], { namespace: 'default', wait: true, against: 'HEAD', ...flags }).then(
    (result) => ({ json: JSON.stringify(findingsJson(result), undefined, 1), fails: result.fails }),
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

const EDITS: Record<string, (editor: Editor) => void> = {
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
  rule: (e) => {
    const match = { kind: 'ServiceAccount', where: "self.metadata.namespace == 'app-0'" };
    const rule = { name: 'own', match, to: 'apply', needs: { kind: 'Deployment' }, because: 'It is so.' };
    e.write({ 'tideway.yaml': { rules: [rule] } });
  },
  settings: (e) => e.write({ 'tideway.yaml': { helm: { kubeVersion: '1.30.0' } } }),
  lock: (e) => {
    const pin = { kind: 'git', url: 'example.com/acme/other', ref: 'main', commit: 'a'.repeat(40) };
    e.write({ 'tideway.lock': { version: 1, sources: [pin] } });
  },
  strict: (e) => (e.flags.strict = true),
  phase: (e) => (e.flags.phase = e.flags.phase ? undefined : 'update'),
  deployer: (e) => (e.flags.as = e.flags.as ? undefined : { name: 'tideway' }),
  commit: (e) => e.commit(),
};

const SEEDS = Number(process.env.SEEDS ?? 2);
const [STEPS, EDITS_PER_STEP] = [4, 3];

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  'after random edits, a review equals one that shares nothing (seed %i)',
  async (seed) => {
    let state = seed + 1;
    const below = (limit: number): number => (state = (state * 48_271) % (2 ** 31 - 1)) % limit;
    const { files } = fleet({ clusters: 2, apps: 1, releases: 1 });
    const faults = { 'clusters/cluster-0/migrate.yaml': OLD_FAULT, 'clusters/cluster-1/migrate.yaml': OLD_FAULT };
    const folder = checkout({ ...files, ...faults });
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
    const cache = repository({});
    sharing.sameTrees = 0;
    expect((await review(folder, {}, cache)).json).toContain('"change": "unchanged"');
    expect(sharing.sameTrees).toBe(2);

    const [left, made] = [Object.keys(EDITS), [] as string[]];
    for (let step = 0; step < STEPS; step++) {
      for (let edit = 0; edit < EDITS_PER_STEP; edit++) {
        made.push(...left.splice(below(left.length), 1));
        EDITS[made.at(-1)!]!({ ...editor, cluster: `cluster-${below(2)}` });
      }
      const shared = await review(folder, editor.flags, cache);
      expect(shared, made.join(', ')).toEqual(await review(folder, editor.flags, repository({}), false));
    }
  },
  300_000,
);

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
