import { hasStatus, type Address } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER, migrated, ownedPart, type Migration } from '../../kube/managed-fields.ts';
import { fromJsonText, isRecord, recordAt, type JsonObject } from '../../model/json.ts';
import type { Requests, Sending } from '../clients/requests.ts';
import { releaseNamedOn } from './helm-release.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const HELM = ['helm', 'helm-controller'];
const APPLIERS = ['kubectl', 'kubectl-client-side-apply', 'kubectl-last-applied'];
const OTHERS = ['argocd-controller', 'kustomize-controller', 'kapp'];

/**
 * The managers on an object that stand for its former deployer. What was patched in beside a chart, with kubectl or
 * otherwise, is not the deployer's, and neither is what `kubectl create` wrote without a manifest to remember.
 */
export function formerManagersOf(live: LiveObject): Set<string> {
  const { managedFields = [], annotations = {} } = live.metadata;
  const saved = LAST_APPLIED in annotations ? ['kubectl-create'] : [];
  const known = releaseNamedOn(live) ? HELM : [...HELM, ...APPLIERS, ...saved, ...OTHERS];
  return new Set(managedFields.filter((e) => !e.subresource && known.includes(e.manager)).map((e) => e.manager));
}

/** The manifest that a live object was made from, as far as the object tells. */
export function manifestBehind(live: LiveObject): JsonObject {
  const { apiVersion, kind, metadata } = live;
  const entries = metadata.managedFields?.filter(({ subresource }) => !subresource) ?? [];
  const deployers = formerManagersOf(live).add(MANAGER);
  const declared = entries.filter(({ manager }) => deployers.has(manager));
  const body = lastAppliedOn(live) ?? ownedPart(live, declared.length > 0 ? declared : entries);
  const { [LAST_APPLIED]: _applied, ...annotations } = recordAt(body, 'metadata', 'annotations');
  const { labels } = recordAt(body, 'metadata');
  return {
    apiVersion,
    kind,
    ...body,
    metadata: { name: metadata.name, namespace: metadata.namespace, labels, annotations },
  };
}

function lastAppliedOn({ metadata }: LiveObject): JsonObject | undefined {
  try {
    const manifest = fromJsonText(metadata.annotations?.[LAST_APPLIED] ?? '');
    return isRecord(manifest) ? manifest : undefined;
  } catch {
    return undefined;
  }
}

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
