import type { LiveObject } from '../../kube/live-object.ts';
import { secretsNamedIn } from '../../kube/secrets/values.ts';
import type { Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Requests } from '../clients/requests.ts';
import { SECRETS } from '../ledger/secret-store.ts';

export interface PodSecrets {
  readonly secrets: readonly LiveObject[];
  readonly hasUnreadable: boolean;
  readonly hasMissing: boolean;
}

/** Reads the Secrets that a pod uses, which need not be the stack's. The pod is in the cluster of `about`. */
export async function secretsOfPod(
  requests: Requests,
  about: KubeObject,
  namespace: string,
  spec: Json | undefined,
): Promise<PodSecrets> {
  const read = (name: string): Promise<LiveObject | undefined> =>
    requests.send((cluster) => cluster.get({ type: SECRETS, namespace, name }), { about, brief: true });
  const reads = await Promise.allSettled(secretsNamedIn(spec).map(read));
  return {
    secrets: reads.flatMap((each) => (each.status === 'fulfilled' && each.value ? [each.value] : [])),
    hasUnreadable: reads.some(({ status }) => status === 'rejected'),
    hasMissing: reads.some((each) => each.status === 'fulfilled' && !each.value),
  };
}
