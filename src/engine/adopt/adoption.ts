import { hasStatus } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { migrated } from '../../kube/managed-fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import type { Entry } from '../../revision/entry.ts';
import { isOwnedByStack, ownershipMetadata } from '../../revision/ownership.ts';
import type { Revision } from '../../revision/revision.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import type { Requests } from '../clients/requests.ts';
import { formerManagersOf } from './former-managers.ts';
import { deleteHelmRecords, keepHelmCopy, type HelmRelease } from './helm-release.ts';
import type { ImportedRelease } from './imported-release.ts';
import { OwnershipChecker } from './ownership-checker.ts';

/** The objects that a run adopts from an imported release before it does anything else. */
export interface Adoption {
  readonly predecessor: ImportedRelease;
  /** The objects that do not have the stack's ownership annotation yet, by key. */
  readonly objects: ReadonlyMap<string, KubeObject>;
}

/**
 * Picks the objects to adopt. `found` then shows them as owned, so that those that are no longer declared are pruned.
 */
export async function planAdoption(
  requests: Requests,
  id: StackId,
  predecessor: ImportedRelease,
  { entries }: Revision,
  found: LiveObjects,
): Promise<Adoption> {
  const ownership = new OwnershipChecker(
    requests,
    { id },
    true,
    helmReleasesOf(predecessor).map((release) => release.id),
  );
  const keys = new Set(predecessor.entries.map(({ object }) => object.key));
  const objects = new Map<string, KubeObject>();
  const consider = async ({ object }: Entry): Promise<void> => {
    const live = keys.has(object.key) ? found.get(object.key) : undefined;
    if (!live || isOwnedByStack(live, id) || (await ownership.objectionTo(object, live))) return;
    objects.set(object.key, object);
    const metadata = { ...live.metadata, ...ownershipMetadata(id, live.metadata) };
    found.record(object, { ...live, metadata });
  };
  await Promise.all(entries.map(consider));
  return { predecessor, objects };
}

/**
 * Annotates the objects as the stack's and takes over their fields, without changing a spec. Then it removes Helm's
 * record.
 */
export async function adoptObjects(
  requests: Requests,
  { id, found }: { readonly id: StackId; readonly found: LiveObjects },
  adoption: Adoption,
): Promise<void> {
  const annotate = async (object: KubeObject): Promise<void> => {
    const address = await requests.addressOf(object, 'any');
    const expected = found.get(object.key)!;
    const attempt = async (isRetry: boolean): Promise<LiveObject | undefined> => {
      const present = isRetry ? await requests.get(object) : expected;
      if (!address || present?.metadata.uid !== expected.metadata.uid) return present;
      const { resourceVersion, managedFields: entries = [] } = present.metadata;
      const managedFields = migrated(entries, { managers: formerManagersOf(present) });
      const metadata = { ...ownershipMetadata(id), resourceVersion, managedFields };
      return requests.send((cluster) => cluster.patch(address, { metadata }), { about: object });
    };
    const live = await retryOnConflict(requests.clients.clock, attempt, (error) => hasStatus(error, 404, 409));
    found.record(object, live);
  };
  await Promise.all([...adoption.objects.values()].map(annotate));
  const { release } = adoption.predecessor;
  if (release) await keepHelmCopy(requests, id, release);
  await Promise.all(helmReleasesOf(adoption.predecessor).map((each) => deleteHelmRecords(requests, each)));
}

function helmReleasesOf({ release, children = [] }: ImportedRelease): HelmRelease[] {
  return [...(release ? [release] : []), ...children];
}
