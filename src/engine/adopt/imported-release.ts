import { DATA_TYPES } from '../../deployers/tideway/annotations.ts';
import { isHook, isWritten } from '../../deployers/tideway/hook-annotations.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { distinctBy } from '../../model/collections.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { textAt } from '../../model/json.ts';
import { labelsAndAnnotationsOf, splitApiVersion, type KubeObject } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import type { StackId } from '../../model/stack.ts';
import { makesPods } from '../../model/workload.ts';
import type { Entry } from '../../revision/entry.ts';
import { isOwnedByStack } from '../../revision/ownership.ts';
import type { Desired, Revision } from '../../revision/revision.ts';
import { tally } from '../../revision/state.ts';
import { clusterFor } from '../clients/clients.ts';
import { readLiveObjects } from '../clients/live-objects.ts';
import type { Requests } from '../clients/requests.ts';
import { scopeResolver } from '../clients/resolve-scopes.ts';
import { contentsRecord, FORMAT, packManifests } from '../ledger/format.ts';
import type { Ledger } from '../ledger/read-ledger.ts';
import { formerManagersOf, reconstructManifest } from './former-managers.ts';
import type { HelmRelease } from './helm-release.ts';

/** What was deployed before the stack had a ledger. It becomes revision 1. */
export interface ImportedRelease {
  readonly source: string;
  readonly entries: readonly Entry[];
  readonly releases?: Desired['releases'];
  readonly wasInstalled: boolean;
  readonly release?: HelmRelease;
  /** The Helm releases that become child stacks. */
  readonly children?: readonly HelmRelease[];
}

interface ParsedRelease {
  readonly release: HelmRelease;
  readonly objects: readonly KubeObject[];
  readonly ofFailedUpgrades: readonly KubeObject[];
}

/** Imports a Helm release, with the chart's CRDs and any objects that a failed upgrade left behind. */
export async function importHelmRelease(
  requests: Requests,
  desired: Desired,
  { release, objects, ofFailedUpgrades }: ParsedRelease,
): Promise<ImportedRelease> {
  const own = await withResolvedScopes(requests, objects);
  const others = await withResolvedScopes(requests, [...ofFailedUpgrades, ...plainObjectsOf(requests, desired)]);
  const known = new Set(own.map(({ key }) => key));
  const added = distinctBy(others, ({ key }) => key).filter(({ key }) => !known.has(key));
  const running = await runningAmong(requests, added);
  const { recorded } = release;
  // Helm's record lacks the templates of sub-charts, so the new render says which values are secret.
  const secrets = desired.releases?.find(({ name }) => name === recorded.name)?.values?.secrets ?? [];
  return {
    source: `Helm release ${release.id.name}, revision ${release.current.version}`,
    entries: [...own, ...running.map(asDeployed)].map((object) => ({ object })),
    releases: [{ ...recorded, values: recorded.values && { ...recorded.values, secrets } }],
    wasInstalled: release.wasDeployed,
    release,
  };
}

/**
 * Imports objects that kubectl or another deployer applied, or that a forgotten stack left running. A Secret or a claim
 * may exist before an install, so this counts only if a workload exists or every object does.
 */
export async function importRunningObjects(
  requests: Requests,
  id: StackId,
  desired: Desired,
  adopts: boolean,
): Promise<ImportedRelease | undefined> {
  const wanted = await withResolvedScopes(requests, plainObjectsOf(requests, desired));
  const running = (await runningAmong(requests, wanted)).filter(({ live }) => adopts || isOwnedByStack(live, id));
  const deployed = running.filter(({ live }) => isOwnedByStack(live, id) || formerManagersOf(live).size > 0);
  const isWhole = running.length === wanted.length && deployed.some((e) => !DATA_TYPES.includes(e.object.type));
  if (!isWhole && !deployed.some(({ object }) => makesPods(object.type))) return undefined;
  const entries = running.map((found) => ({ object: asDeployed(found) }));
  return { source: 'the objects that were running', entries, wasInstalled: true };
}

/** The same Helm release, as the child stack of an owner. */
export function underOwner(
  { release, entries, releases, ...rest }: ImportedRelease,
  owner: KubeObject,
): ImportedRelease {
  return {
    ...rest,
    entries: [{ object: owner, virtual: true, opens: true }, ...entries.map((entry) => ({ ...entry, parent: 0 }))],
    releases: releases?.map((each) => ({ ...each, owner: owner.key })),
    children: [release!],
  };
}

/** Joins what the child stacks take over with what the stack itself does, which has only the objects that they lack. */
export function joinImports(
  own: ImportedRelease | undefined,
  parts: readonly ImportedRelease[],
): ImportedRelease | undefined {
  if (parts.length === 0) return own;
  const entries: Entry[] = [];
  for (const part of parts) {
    const start = entries.length;
    entries.push(...part.entries.map((entry) => (entry.parent === undefined ? entry : { ...entry, parent: start })));
  }
  const keys = new Set(entries.map(({ object }) => object.key));
  const children = parts.flatMap((part) => part.children ?? []);
  const names = [...(own?.release ? [own.release] : []), ...children].map(({ id }) => id.name);
  return {
    source: names.length === 1 ? parts[0]!.source : `Helm releases ${listed(names)}`,
    entries: [...entries, ...(own?.entries ?? []).filter(({ object }) => !keys.has(object.key))],
    releases: [own, ...parts].flatMap((part) => part?.releases ?? []),
    wasInstalled: [own, ...parts].some((part) => part?.wasInstalled),
    ...{ release: own?.release, children },
  };
}

/** Builds the ledger of an imported release in memory. The next run stores it together with its own revision. */
export function importedLedger(id: StackId, imported: ImportedRelease, now: number): Ledger {
  const { source, entries, releases, wasInstalled } = imported;
  const created = new Date(now).toISOString();
  // No input has this digest, so the run is always a revision of its own, with its upgrade hooks.
  const identity = { number: 1, digest: 'imported', operation: 'install' } as const;
  const revision: Revision = { ...identity, entries, releases, rules: [], order: 'declared' };
  const state = wasInstalled ? { reconciled: true, ready: formatTimestamp(now) } : {};
  const states = entries.map(({ object }) => (isHook(object) ? {} : state));
  const inline = packManifests(revision);
  const record = {
    ...identity,
    ...{ created, ...contentsRecord(revision, inline), slices: 0 },
    outcome: wasInstalled ? ('ready' as const) : ('failed' as const),
    message: `imported from ${source}`,
  };
  const head = { name: id.name, installed: wasInstalled, tally: tally(states), revisions: [record] };
  return { head: { ...head, format: FORMAT, manager: 'cli' }, version: undefined, revision, states, inline };
}

interface Running {
  readonly object: KubeObject;
  readonly live: LiveObject;
}

function plainObjectsOf({ clients }: Requests, { entries }: Desired): KubeObject[] {
  return entries
    .filter(({ virtual, ensured }) => !virtual && !ensured)
    .map(({ object }) => object)
    .filter(
      (object) => isWritten(object) && !isHook(object) && !isPatch(object) && clusterFor(clients, object.cluster),
    );
}

/** Resolves the objects' scopes and drops duplicates, which Helm allows in a chart. */
async function withResolvedScopes(requests: Requests, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const entries = objects.map((object) => ({ object }));
  const rescoped = entries.map(await scopeResolver(requests, entries)).map(({ object }) => object);
  return distinctBy(rescoped, (object) => (isHook(object) ? object : object.key));
}

async function runningAmong(requests: Requests, objects: readonly KubeObject[]): Promise<Running[]> {
  const found = await readLiveObjects(requests, objects, () => true);
  return objects.flatMap((object) => {
    const live = found.get(object.key);
    return live && !live.metadata.deletionTimestamp ? [{ object, live }] : [];
  });
}

function asDeployed({ object, live }: Running): KubeObject {
  const body = reconstructManifest(live);
  const { version } = splitApiVersion(textAt(body, 'apiVersion') ?? live.apiVersion);
  return { ...object, ...labelsAndAnnotationsOf(body), version, body, lineOf: undefined };
}
