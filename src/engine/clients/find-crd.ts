import type { Cluster } from '../../cluster/port.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { textAt } from '../../model/json.ts';
import type { Identity, KubeObject } from '../../model/object.ts';
import { fallbackOn, type Requests } from './requests.ts';

const CRDS = { group: 'apiextensions.k8s.io', version: 'v1', kind: 'CustomResourceDefinition' };

/**
 * Returns the CRD of a kind, even one that serves no version. It is `undefined` if there is none or listing is
 * forbidden.
 */
export function findCrd(
  requests: Requests,
  about: Pick<Identity, 'cluster' | 'group' | 'kind'>,
): Promise<LiveObject | undefined> {
  const read = async (cluster: Cluster): Promise<LiveObject | undefined> => {
    const type = (await cluster.resolve(CRDS))!;
    const { items } = await cluster.list({ type, metadataOnly: true });
    const names = items
      .map(({ metadata }) => metadata.name)
      .filter((name) => name.replace(/^[^.]*\./, '') === about.group);
    const definitions = await Promise.all(names.map((name) => cluster.get({ type, namespace: '', name })));
    return definitions.find((crd) => textAt(crd, 'spec', 'names', 'kind') === about.kind);
  };
  return requests.send(read, { about }).catch(fallbackOn([403], undefined));
}

/** Whether objects of a kind that is not served may still be stored, because its CRD is there. */
export async function mayBeStored(requests: Requests, object: KubeObject): Promise<boolean> {
  const crd = isCustom(object) ? await findCrd(requests, object) : undefined;
  return crd !== undefined && conditionOf(crd, 'Established')?.isTrue === true;
}
