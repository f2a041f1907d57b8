import { hasStatus } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { migrated } from '../../kube/managed-fields.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { bearsMark, ownershipMetadata } from '../../revision/ownership.ts';
import type { Revision } from '../../revision/revision.ts';
import type { Survey } from '../clients/live-objects.ts';
import type { Requests } from '../clients/requests.ts';
import { formerManagersOf } from './former-managers.ts';
import { retire } from './helm-release.ts';
import type { Predecessor } from './imported-release.ts';
import { Ownership } from './ownership-checker.ts';

/** What a run takes over from the stack's predecessor before it does anything else. */
export interface Inheritance {
  readonly predecessor: Predecessor;
  /** By key, the objects that are yet to get the stack's mark. */
  readonly objects: ReadonlyMap<string, KubeObject>;
}

/** From here on, `found` shows the predecessor's objects with the mark, so that those no longer wanted are pruned. */
export async function inherit(
  requests: Requests,
  id: StackId,
  predecessor: Predecessor,
  { entries }: Revision,
  found: Survey,
): Promise<Inheritance> {
  const ownership = new Ownership(requests, id, true, predecessor.release?.id);
  const keys = new Set(predecessor.entries.map(({ object }) => object.key));
  const objects = new Map<string, KubeObject>();
  const consider = async ({ object }: (typeof entries)[number]): Promise<void> => {
    const live = keys.has(object.key) ? found.get(object.key) : undefined;
    if (!live || bearsMark(live, id) || (await ownership.objectionTo(object, live))) return;
    objects.set(object.key, object);
    const metadata = { ...live.metadata, ...ownershipMetadata(id, live.metadata) };
    found.record(object, { ...live, metadata });
  };
  await Promise.all(entries.map(consider));
  return { predecessor, objects };
}

/** Marks the objects and makes their fields ours, which changes no spec. Then Helm's record can go. */
export async function takeOver(
  requests: Requests,
  { id, found }: { readonly id: StackId; readonly found: Survey },
  inheritance: Inheritance,
): Promise<void> {
  const mark = async (object: KubeObject): Promise<void> => {
    const address = await requests.addressOf(object, 'any');
    const meant = found.get(object.key)!;
    const attempt = async (isRetry: boolean): Promise<LiveObject | undefined> => {
      const present = isRetry ? await requests.get(object) : meant;
      if (!address || present?.metadata.uid !== meant.metadata.uid) return present;
      const { resourceVersion, managedFields: entries = [] } = present.metadata;
      const managedFields = migrated(entries, { managers: formerManagersOf(present) });
      const metadata = { ...ownershipMetadata(id), resourceVersion, managedFields };
      return requests.send(({ cluster }) => cluster.patch(address, { metadata }), { about: object });
    };
    const live = await retryOnConflict(requests.site.clock, attempt, (error) => hasStatus(error, 404, 409));
    found.record(object, live);
  };
  await Promise.all([...inheritance.objects.values()].map(mark));
  const { release } = inheritance.predecessor;
  if (release) await retire(requests, id, release);
}
