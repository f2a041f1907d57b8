import { hasStatus, type Address } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { migrated, type Migration } from '../../kube/managed-fields.ts';
import type { Requests, Sending } from '../requests.ts';

/**
 * Makes other managers' fields ours, so that the next apply removes those that it no longer declares. No value changes.
 * Gives the object as it then is, and sends nothing if there is nothing to move.
 */
export async function migrateManagers(
  requests: Requests,
  address: Address,
  known: LiveObject,
  migration: Migration,
  sending?: Sending,
): Promise<LiveObject> {
  const attempt = async (isRetry: boolean): Promise<LiveObject> => {
    const live = isRetry ? await requests.send(({ cluster }) => cluster.get(address), sending) : known;
    // The write that follows names the UID, and so finds out that the object has gone.
    if (live?.metadata.uid !== known.metadata.uid) return known;
    const managedFields = migrated(live.metadata.managedFields ?? [], migration);
    if (!managedFields) return live;
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
    return requests.send(({ cluster }) => cluster.patch(address, patch), sending);
  };
  return retryOnConflict(requests.site.clock, attempt, (error) => hasStatus(error, 404, 409));
}
