// Random revisions and flags. Each history has a few themes only, so that its few runs meet the same objects often.
import type { seeded } from '../seeded.ts';
import { servedIn, VERSION_SETS, type Item } from './items.ts';

export type Random = ReturnType<typeof seeded>;

const POLICIES = ['Retain', 'Delete', 'Delete'];
const HOOK_POLICIES = [undefined, 'before-hook-creation', 'hook-succeeded', 'before-hook-creation,hook-failed'];
const HOOK_EVENTS = ['pre-install,pre-upgrade,pre-rollback', 'post-install,post-upgrade,post-rollback'];
const PRECIOUS_KINDS = ['PersistentVolumeClaim', 'Namespace', 'CustomResourceDefinition'];

/** For each theme, a maker of one more object. */
const THEMES = {
  statefulSets: ({ between, chance, pick }: Random) => ({
    kind: 'StatefulSet',
    keepsClaims: chance(8) || undefined,
    replicas: between(1, 3),
    whenDeleted: pick(POLICIES),
    whenScaled: pick(POLICIES),
  }),
  recreation: ({ pick }: Random) =>
    pick([{ kind: 'Deployment', replicas: 1 }, { kind: 'ConfigMap', isImmutable: true }, { kind: 'Job' }]),
  namespaces: ({ pick }: Random) => ({ kind: pick(['ConfigMap', 'PersistentVolumeClaim']), isInData: true }),
  widgets: () => ({ kind: 'Widget' }),
  gadgets: () => ({ kind: 'Gadget' }),
  hooks: ({ pick, chance }: Random) => ({
    kind: pick(['Job', 'Job', 'ConfigMap', 'ConfigMap', 'PersistentVolumeClaim']),
    hookEvents: chance(15) ? 'pre-delete' : pick(HOOK_EVENTS),
    hookPolicy: pick(HOOK_POLICIES),
  }),
  rivals: ({ pick }: Random) =>
    pick([{ kind: 'ConfigMap' }, { kind: 'Deployment', replicas: 1 }, { kind: 'ValidatingWebhookConfiguration' }]),
  owners: ({ pick }: Random) => ({ kind: pick(['ConfigMap', 'ConfigMap', 'PersistentVolumeClaim']) }),
  charts: () => ({ kind: 'Secret' }),
} satisfies Record<string, (random: Random) => Partial<Item>>;

export type Theme = keyof typeof THEMES;

export function randomThemes({ pick, times, chance }: Random): Theme[] {
  const all = Object.keys(THEMES).filter((theme) => theme !== 'charts') as Theme[];
  // A chart costs several calls of Helm in each run, so it is the rarest.
  return [...new Set<Theme>([...times(2, 3, () => pick(all)), ...(chance(8) ? ['charts' as const] : [])])];
}

/** Makes the revisions of one history. */
export class Author {
  #names = 0;

  constructor(private readonly themes: readonly Theme[]) {}

  first(random: Random, gadgetVersions: string): Item[] {
    const items = this.themes.flatMap((theme) => random.times(1, 2, () => this.#newItem(random, theme)));
    const anchor = { kind: 'ConfigMap', name: 'anchor', value: 1, fixed: 1 };
    return completed([anchor, ...items], random, gadgetVersions);
  }

  /** A few edits to the last revision. What made that one fail is undone first. */
  next(last: readonly Item[], random: Random, gadgetVersions: string): Item[] {
    let items = last.map((item): Item => ({ ...item, isInvalid: undefined, fails: undefined }));
    for (let edits = random.between(1, 3); edits > 0; edits--) items = this.#edited(items, random);
    if (random.chance(70)) for (const item of items) if (item.kind === 'Secret') item.value++;
    return completed(items, random, gadgetVersions);
  }

  #newItem(random: Random, theme: Theme): Item {
    const { chance, pick } = random;
    const item: Item = { name: this.#freshName(), value: 1, fixed: 1, ...THEMES[theme](random) };
    const mayMove = this.themes.includes('namespaces') && !item.hookEvents && !item.kind.startsWith('Validating');
    if (mayMove && chance(40)) item.isInData = true;
    if (chance(10)) item.keep = pick(['tideway', 'helm']);
    if (!item.hookEvents && chance(75)) item.recreate = true;
    return item;
  }

  #freshName(): string {
    return `o${++this.#names}`;
  }

  #edited(items: Item[], random: Random): Item[] {
    const { between, chance, pick } = random;
    const others = items.filter(({ name }) => name !== 'anchor');
    if (others.length === 0 || chance(12)) return [...items, this.#newItem(random, pick(this.themes))];
    const item = pick(others);
    const change = (fields: Partial<Item>) => () =>
      items.map((each) => (each === item ? { ...item, ...fields } : each));
    const drop = () => items.filter((each) => each !== item && !holds(item, each));
    const upgrade = change({ value: item.value + 1 });
    const rename = change({ name: this.#freshName() });
    const keep = change({ keep: item.keep ? undefined : pick(['tideway', 'helm']) });
    const recreate = change({ fixed: item.fixed + 1 });
    const spoil = change({ fixed: item.fixed + 1, isInvalid: true });
    const scale = change({ replicas: item.replicas && chance(75) ? between(0, item.replicas - 1) : between(1, 3) });
    const unscale = change({ replicas: undefined });
    const renumber = change({ start: item.start ? undefined : 1 });
    const retain = change({ whenDeleted: pick(POLICIES), whenScaled: pick(POLICIES) });
    const reversion = change({ versions: pick(VERSION_SETS) });
    const migrate = () =>
      change({ versions: VERSION_SETS.at(-1) })().filter((each) => each.kind !== 'Widget' || chance(50));
    const fail = change({ fails: true });
    const usual = [upgrade, upgrade, rename, drop, keep];
    const edits = {
      StatefulSet: [...usual, recreate, recreate, spoil, scale, scale, scale, unscale, renumber, retain, retain],
      Deployment: [...usual, recreate, recreate, spoil, spoil, scale, unscale],
      ConfigMap: item.isImmutable || item.hookEvents ? [...usual, recreate, recreate, spoil, spoil] : usual,
      PersistentVolumeClaim: [...usual, recreate],
      Job: [...usual, recreate, recreate, fail, fail],
      Namespace: [upgrade, drop, drop, drop, keep],
      CustomResourceDefinition: [drop, drop, keep, reversion, reversion, migrate, migrate],
    };
    return pick(edits[item.kind] ?? usual)();
  }
}

function holds(container: Item, item: Item): boolean {
  if (container.kind === 'Namespace') return item.isInData === true;
  return container.kind === 'CustomResourceDefinition' && item.kind === 'Widget';
}

/** Adds the Namespace and the CRD that the items need, and gives each custom resource a version that is served. */
function completed(items: Item[], { pick }: Random, gadgetVersions: string): Item[] {
  const containers: Item[] = [
    { kind: 'Namespace', name: 'data', value: 1, fixed: 1 },
    { kind: 'CustomResourceDefinition', name: 'widgets', value: 1, fixed: 1, versions: pick(['v1*', 'v1* v2']) },
  ];
  const missing = containers.filter(
    (container) => items.some((item) => holds(container, item)) && !items.some(({ kind }) => kind === container.kind),
  );
  const all = [...missing, ...items];
  const versions = { Widget: all.find((item) => item.versions)?.versions, Gadget: gadgetVersions };
  return all.map((item) => {
    const served = servedIn(versions[item.kind] ?? '-');
    return served.length === 0 || served.includes(item.version!) ? item : { ...item, version: pick(served) };
  });
}

export interface Flags {
  yes: boolean;
  allowDelete: string[];
  force: boolean;
  forceConflicts: boolean;
  skipDryRun: boolean;
  adopt: boolean;
  rollbackOnFailure: boolean;
}

export function randomFlags({ chance }: Random): Flags {
  return {
    yes: chance(85),
    allowDelete: PRECIOUS_KINDS.filter(() => chance(50)),
    force: chance(35),
    forceConflicts: chance(45),
    skipDryRun: chance(20),
    adopt: chance(30),
    rollbackOnFailure: chance(25),
  };
}

/** What a user passes who was refused and tries again. */
export function insisting(flags: Flags, { chance }: Random): Flags {
  return { ...flags, yes: true, allowDelete: PRECIOUS_KINDS, force: chance(70), forceConflicts: true, adopt: true };
}
