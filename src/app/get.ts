// What `tideway get` prints of a stored revision.
import type { Clients } from '../engine/clients/clients.ts';
import { Requests } from '../engine/clients/requests.ts';
import { noSuchRevision, readLedger, readRevision } from '../engine/ledger/read-ledger.ts';
import { ownReleases, type ChartRelease } from '../model/chart-release.ts';
import { distinct } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { listed } from '../model/phrases.ts';
import { InputError } from '../model/problem.ts';
import type { StackId } from '../model/stack.ts';
import { ownerOf } from '../revision/entry.ts';
import type { Revision } from '../revision/revision.ts';
import { noSuchStack } from './stack-name.ts';

/** By default it is the latest, whether or not that became ready. */
export async function storedRevision(clients: Clients, id: StackId, number?: number): Promise<Revision> {
  const requests = new Requests(clients);
  const ledger = await readLedger(requests, id);
  if (!ledger) throw noSuchStack(id);
  const revision = await readRevision(requests, id, ledger, number ?? ledger.revision.number);
  if (!revision) throw noSuchRevision(id, ledger.head, number);
  return revision;
}

/** `wanted` is NAME, NAMESPACE/NAME or NAMESPACE/NAME/CHART. Without it, the stack's own chart comes first. */
export function releaseIn(id: StackId, { number, releases = [] }: Revision, wanted?: string): ChartRelease {
  const subject = `Revision ${number} of ${id.name}`;
  if (releases.length === 0) {
    throw new InputError(`${subject} records no chart. Either it has none, or an earlier Tideway applied it.`);
  }
  const choices =
    wanted === undefined
      ? [ownReleases(releases), releases]
      : NAMINGS.map((nameOf) => releases.filter((release) => nameOf(release) === wanted));
  const [first, second] = choices.find(({ length }) => length > 0) ?? [];
  if (first && !second) return first;
  const isUnique = (nameOf: Naming): boolean => distinct(releases.map(nameOf)).length === releases.length;
  const names = listed(releases.map(NAMINGS.find(isUnique) ?? NAMINGS.at(-1)!), 'or');
  throw new InputError(
    `${subject} has ${first ? 'several releases' : `no release ${wanted}`}. Give --release ${names}.`,
  );
}

type Naming = (release: ChartRelease) => string;

const NAMINGS: readonly Naming[] = [
  ({ name }) => name,
  ({ namespace, name }) => `${namespace}/${name}`,
  ({ namespace, name, chart }) => `${namespace}/${name}/${chart.name}`,
];

/** The objects that a revision declares, hooks included: all of them, or those of one release's stack. */
export function objectsDeclaredIn({ entries }: Revision, release?: ChartRelease): KubeObject[] {
  return entries
    .filter(({ tombstone, virtual }) => !tombstone && !virtual)
    .filter((entry) => !release || ownerOf(entry, entries)?.object.key === release.owner)
    .map(({ object }) => object);
}
