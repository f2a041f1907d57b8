import type { seeded } from '../seeded.ts';

export const NAMES = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
const WAVE = 'argocd.argoproj.io/sync-wave';

/** One object of a random revision, in the simulation's own terms, which owe nothing to the engine's graph. */
export interface Item {
  name: string;
  kind: 'ConfigMap' | 'Job';
  version: string;
  wave: number;
  /** It is not ready until the world has marked this version. */
  isSlow: boolean;
  isKept: boolean;
  hook?: 'PreSync' | 'PostSync';
  quorum?: { count: number; of: string[] };
}

export function randomRevision({ between, pick, chance }: ReturnType<typeof seeded>): Item[] {
  const items: Item[] = NAMES.filter((name) => name === 'a' || chance(60)).map((name) => ({
    name,
    kind: 'ConfigMap',
    version: pick(['1', '2']),
    wave: between(0, 2),
    isSlow: chance(50),
    isKept: name === 'g',
  }));
  const last = items.at(-1)!;
  if (items.length > 2 && chance(60)) {
    last.wave = 2;
    last.quorum = { count: between(1, items.length - 1), of: items.slice(0, -1).map(({ name }) => name) };
  }
  const task = { kind: 'Job', version: pick(['1', '2']), isSlow: true, isKept: false } as const;
  if (chance(30)) items.push({ ...task, name: 'job', wave: between(0, 2) });
  if (chance(30)) items.push({ ...task, name: 'hook', wave: 0, hook: pick(['PreSync', 'PostSync']) });
  return items;
}

export function manifestOf({ name, kind, version, wave, isSlow, isKept, hook, quorum }: Item) {
  const annotations = {
    [WAVE]: String(wave),
    ...(isKept && { 'tideway.dev/keep': 'true' }),
    ...(hook && { 'argocd.argoproj.io/hook': hook }),
    ...(quorum && { 'tideway.dev/apply-needs': `${quorum.count} of ConfigMap/*` }),
    ...(isSlow && kind === 'ConfigMap' && { 'tideway.dev/ready-when': 'self.data.seen == self.data.version' }),
  };
  const metadata = { name, annotations, labels: { version } };
  if (kind === 'ConfigMap') return { apiVersion: 'v1', kind, metadata, data: { version } };
  const template = { spec: { restartPolicy: 'Never', containers: [{ name, image: `task:${version}` }] } };
  // The engine may only replace a Job that has not finished if it is told so.
  return {
    apiVersion: 'batch/v1',
    kind,
    metadata: { ...metadata, annotations: { ...annotations, 'tideway.dev/recreate': 'true' } },
    spec: { template },
  };
}

/** The items that must all have been ready before this one is written. */
export function predecessorsOf(item: Item, items: readonly Item[]): Item[] {
  const rank = ({ hook, wave }: Item) => (hook === 'PreSync' ? -1 : hook === 'PostSync' ? 9 : wave);
  return items.filter((other) => rank(other) < rank(item));
}
