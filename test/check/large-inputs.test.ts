// On a large input `check` leaves work out. What it finds must be what the whole work would find.
import { afterEach, expect, test, vi } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { Finding } from '../../src/check/findings/finding.ts';
import { searchJointly } from '../../src/check/fixes/joint-search.ts';
import { FixSearch } from '../../src/check/fixes/search.ts';
import { Checker } from '../../src/check/phases/checker.ts';
import { groupSymptoms, isFault } from '../../src/check/phases/symptoms.ts';
import { describeEdits, withEdits } from '../../src/deployers/contract/edit.ts';
import { FirmOrder } from '../../src/graph/firm-order.ts';
import { seeded } from '../seeded.ts';
import {
  briefOf,
  checked,
  deployment,
  hook,
  job,
  load,
  mountsConfig,
  mountsSecret,
  service,
  wave,
  webhook,
} from './sketches.ts';

const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 8);
const range = (length: number) => Array.from({ length }, (_, index) => index);
const EVERYTHING = 'apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"]';

afterEach(() => void vi.restoreAllMocks());

const team = (index: number, [secret, settings, migration, web]: number[]) => [
  `Secret team-${index}/login ${wave(secret!)} stringData: {user: a}`,
  `ConfigMap team-${index}/settings ${wave(settings!)} data: {mode: a}`,
  job(`team-${index}/migrate`, hook('Sync', migration), mountsSecret('login')),
  deployment(`team-${index}/web`, wave(web!), mountsConfig('settings')),
];

test('a fix that is found on a part is sound on the whole without the others, and as small as the whole search finds', async () => {
  let fixes = 0;
  for (let seed = 0; seed < ROUNDS; seed++) {
    const { pick } = seeded(seed);
    const { root, options } = await load(
      range(5).map((index) =>
        team(
          index,
          range(4).map(() => pick(range(5))),
        ),
      ),
      'argocd',
    );
    const whole = new Checker(root, options);
    const faultsIn = (checker: Checker) => checker.phases.flatMap((phase) => checker.symptomsOf(phase)).filter(isFault);
    const causes = groupSymptoms(whole.symptomsOf('install')).filter(([first]) => isFault(first));
    for (const [cause, { fix }] of searchJointly(whole, causes)) {
      const left = faultsIn(whole).filter(({ signature }) => !cause.some((one) => one.signature === signature));
      const alone = faultsIn(new Checker(withEdits(root, fix!.edits), options));
      expect(
        left.map(({ signature }) => signature),
        `seed ${seed}`,
      ).toEqual(expect.arrayContaining(alone.map(({ signature }) => signature)));
      expect(describeEdits(fix!.edits), `seed ${seed}`).toBe(
        describeEdits(new FixSearch(whole).search(cause).fix!.edits),
      );
      fixes++;
    }
  }
  expect(fixes).toBeGreaterThan(ROUNDS);
});

test('each of 100 faults among 400 objects gets a checked fix, and together they leave none', async () => {
  const { root, options } = await load(
    range(100).map((index) => team(index, [9, 0, 1, 2])),
    'argocd',
  );
  const faults = checkTree(root, options).findings.filter(isFault);
  expect(faults).toHaveLength(100);
  for (const { help } of faults)
    expect(help).toMatch(/"1" on Secret login\. Checked in both phases, with the other fixes\./);
  const fixed = withEdits(
    root,
    faults.flatMap(({ fix }) => fix!),
  );
  expect(checkTree(fixed, options).findings.filter(isFault)).toEqual([]);
});

test('a fix that passes on its part and breaks the whole is not given', async () => {
  // The webhook is in no part. It refuses Secrets from wave 0 until its backend, which a Job of wave 1 precedes.
  const guard = [
    webhook('policy', EVERYTHING, wave(0), 'objectSelector: {matchLabels: {guarded: "yes"}}'),
    service('policy', wave(0)),
    deployment('policy', wave(5)),
  ];
  const guarded = [
    `Secret guarded/login ${wave(9, 'labels: {guarded: "yes"}')} stringData: {user: a}`,
    job('guarded/migrate', hook('Sync', 1), mountsSecret('login')),
  ];
  const { root, options } = await load([guard, guarded, range(3).map((index) => team(index, [9, 0, 1, 2]))], 'argocd');
  const whole = new Checker(root, options);
  const causes = groupSymptoms(whole.symptomsOf('install')).filter(([first]) => isFault(first));
  const namespacesOf = (some: typeof causes) => some.map(([{ needer }]) => needer.namespace).sort();
  expect(namespacesOf(causes)).toEqual(['guarded', 'team-0', 'team-1', 'team-2']);
  expect(namespacesOf([...searchJointly(whole, causes).keys()])).toEqual(['team-0', 'team-1', 'team-2']);
});

const settings = (count: number, waveOf: () => number) =>
  range(count).map((index) => `ConfigMap c${index} ${wave(waveOf())}`);

test('the windows of a catch-all webhook that the order rules out are left out, with the same findings', async () => {
  const summaryOf = (finding: Finding) => [briefOf(finding), finding.signatures];
  const windowsIn = ({ graphs }: ReturnType<typeof checkTree>) =>
    [...graphs.values()].flatMap(({ windows }) => windows).length;
  let [found, fewer] = [0, 0];
  for (let seed = 0; seed < 2 * ROUNDS; seed++) {
    const { pick, chance } = seeded(seed);
    const any = () => wave(pick(range(5)));
    const sketches = [
      chance(50) && `Namespace /app ${any()}`,
      [webhook('policy', EVERYTHING, any()), service('policy', any()), deployment('policy', any())],
      [deployment('web', any(), mountsConfig('c0')), job('migrate', hook(pick(['PreSync', 'Sync', 'PostDelete']), 2))],
      settings(110, () => pick(range(5))),
    ];
    const { root, options } = await load(
      sketches,
      pick(['argocd', 'argocd', 'argocd', 'helm', 'flux', 'kapp', 'kubectl'] as const),
    );
    vi.spyOn(FixSearch.prototype, 'search').mockReturnValue({ candidates: [], isComplete: false });
    const partial = checkTree(root, options);
    vi.spyOn(FirmOrder.prototype, 'outsideOf').mockReturnValue(() => false);
    const full = checkTree(root, options);
    vi.restoreAllMocks();
    expect(partial.findings.map(summaryOf), `seed ${seed}`).toEqual(full.findings.map(summaryOf));
    found += Number(full.findings.length > 0);
    fewer += Number(windowsIn(partial) < windowsIn(full));
  }
  expect(Math.min(found, fewer)).toBeGreaterThan(ROUNDS / 2);
});

test('the windows of a webhook that comes first and goes last do not grow with the objects', async () => {
  const windowsAmong = async (count: number) => {
    const guard = [webhook('policy', EVERYTHING, wave(0)), service('policy', wave(0)), deployment('policy', wave(0))];
    const { graphs } = await checked([guard, settings(count, () => 1)], 'argocd');
    return [...graphs.values()].map(({ windows }) => windows.length);
  };
  expect(await windowsAmong(400)).toEqual(await windowsAmong(200));
});
