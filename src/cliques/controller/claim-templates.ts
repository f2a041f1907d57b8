// Finds the template of a shared claim, and builds the claim from it.
import { hasStatus } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, recordAt, type JsonObject } from '../../model/json.ts';
import type { SharedClaim } from '../model/claims.ts';
import type { Sharing } from '../model/sharing.ts';
import { ownedBy, setLabels } from './child-metadata.ts';
import type { ChildManifest } from './writer.ts';

const API_VERSION = 'resource.k8s.io/v1';
export const CLAIMS = knownType(API_VERSION, 'ResourceClaim');
const TEMPLATES = knownType(API_VERSION, 'ResourceClaimTemplate');

export function claimManifest(
  set: LiveObject,
  { name, owner, labels }: Omit<SharedClaim, 'entry'>,
  templateSpec: Readonly<JsonObject>,
): ChildManifest {
  return {
    apiVersion: API_VERSION,
    kind: CLAIMS.kind,
    metadata: {
      namespace: set.metadata.namespace!,
      name,
      labels: {
        ...recordAt(templateSpec, 'metadata', 'labels'),
        ...setLabels(set),
        'app.kubernetes.io/component': 'resource-claim',
        ...labels,
      },
      annotations: recordAt(templateSpec, 'metadata', 'annotations'),
      ownerReferences: owner && ownedBy(owner),
    },
    spec: recordAt(templateSpec, 'spec'),
  };
}

/**
 * Returns the `spec` of an entry's template. A claim shows it to the set's namespace, so a template from elsewhere is
 * read as that namespace's default account. Without that right, it may hold nothing but what it requests.
 */
export async function templateSpecOf(
  { cluster }: Runtime,
  set: LiveObject,
  entry: Sharing,
): Promise<Readonly<JsonObject>> {
  if (entry.inline) return entry.inline.templateSpec;
  const home = set.metadata.namespace!;
  const address = { type: TEMPLATES, namespace: entry.namespace ?? home, name: entry.name };
  const what = `${TEMPLATES.kind} ${address.namespace}/${address.name}`;
  const specOf = (template: LiveObject | undefined): Readonly<JsonObject> => {
    if (!template) throw new Error(`${what} was not found`);
    return recordAt(template, 'spec');
  };
  if (address.namespace === home) return specOf(await cluster.get(address));
  try {
    if (cluster.as) return specOf(await cluster.as(`system:serviceaccount:${home}:default`).get(address));
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
  }
  const spec = specOf(await cluster.get(address));
  const hasMetadata = ['labels', 'annotations'].some(
    (field) => Object.keys(recordAt(spec, 'metadata', field)).length > 0,
  );
  if (!hasMetadata && listAt(spec, 'spec', 'devices', 'config').length === 0) return spec;
  throw new Error(
    `${what} has config or metadata for its claims, so ServiceAccount ${home}/default must be allowed to get it`,
  );
}
