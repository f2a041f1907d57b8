import { hasStatus, type Address } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import { RELEASE_NAME } from '../../kube/helm-releases.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { entriesOwning, MANAGER, migrated, ownedPart, type Migration } from '../../kube/managed-fields.ts';
import { fromJsonText, isRecord, recordAt, type JsonObject } from '../../model/json.ts';
import type { Requests, SendOptions } from '../clients/requests.ts';
import { releaseNamedOn } from './helm-release.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const HELM = ['helm', 'helm-controller'];
const TERRAFORM = 'terraform-provider-helm';
const APPLIERS = ['kubectl', 'kubectl-client-side-apply', 'kubectl-last-applied'];
const OTHERS = ['argocd-controller', 'kustomize-controller', 'kapp'];
export const DEPLOYER_MANAGERS = [...HELM, ...APPLIERS, ...OTHERS];

/**
 * Returns the field managers of an object's former deployer. Edits made by hand to a chart's object do not count, nor
 * does a `kubectl create` that saved no manifest.
 */
export function formerManagersOf(live: LiveObject): Set<string> {
  const { managedFields = [], annotations = {} } = live.metadata;
  const saved = LAST_APPLIED in annotations ? ['kubectl-create'] : [];
  const known = [...HELM, ...(releaseNamedOn(live) ? sdkManagersOf(live) : [...APPLIERS, ...saved, ...OTHERS])];
  return new Set(managedFields.filter((e) => !e.subresource && known.includes(e.manager)).map((e) => e.manager));
}

/**
 * Helm's SDK writes under the name of the program that uses it, so that is whoever set the release's annotation. A
 * later version of the program may have another name, as `terraform-provider-helm_v2.17.0_x5` has.
 */
function sdkManagersOf({ metadata }: LiveObject): string[] {
  const programOf = (manager: string): string => manager.replace(/[-_]v?\d+\.\d.*/, '');
  const installers = entriesOwning(metadata, 'metadata', 'annotations', RELEASE_NAME)
    .map(({ manager }) => programOf(manager))
    .filter((program) => program !== MANAGER && !program.startsWith('kubectl'));
  const managers = metadata.managedFields?.map(({ manager }) => manager) ?? [];
  return managers.filter((manager) => [...installers, ...HELM, TERRAFORM].includes(programOf(manager)));
}

/** Reconstructs the manifest of a live object from its last-applied annotation or its managedFields. */
export function reconstructManifest(live: LiveObject): JsonObject {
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
 * Transfers other managers' fields to Tideway, so that the next apply removes those that it no longer declares. It
 * changes no value, sends nothing if there is nothing to transfer, and returns the resulting object.
 */
export async function migrateManagers(
  requests: Requests,
  address: Address,
  known: LiveObject,
  migration: Migration,
  sending?: SendOptions,
): Promise<LiveObject> {
  const attempt = async (isRetry: boolean): Promise<LiveObject> => {
    const live = isRetry ? await requests.send((cluster) => cluster.get(address), sending) : known;
    // The apply that follows has a UID precondition, so it will notice that the object is gone.
    if (live?.metadata.uid !== known.metadata.uid) return known;
    const managedFields = migrated(live.metadata.managedFields ?? [], migration);
    if (!managedFields) return live;
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
    return requests.send((cluster) => cluster.patch(address, patch), sending);
  };
  return retryOnConflict(requests.clients.clock, attempt, (error) => hasStatus(error, 404, 409));
}
