import { hasStatus } from '../../cluster/port.ts';
import { ignoredBy, withIgnored } from '../../deployers/argocd/ignore-differences.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { recordAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Entry } from '../../revision/entry.ts';
import { STACK_LABEL, STACK_MARK } from '../marks.ts';
import type { Prepared } from '../prepare/prepared.ts';
import type { Requests } from '../requests.ts';
import type { Body } from './body.ts';

/** The body with the live values in the fields that the entry's Application says to ignore. */
export async function deferring(
  requests: Requests,
  { revision }: Prepared,
  { object, parent }: Entry,
  body: Body,
  seen: LiveObject | undefined,
): Promise<Body> {
  const rules = seen && parent !== undefined ? ignoredBy(revision.entries[parent]!.object, object) : [];
  // What was seen may be old by now, or the metadata alone.
  const live = rules.length > 0 && (await requests.get(object));
  if (!live) return body;
  const result = withIgnored(body, live, rules);
  const marked = (field: string, mark: string): Body['metadata'] => ({
    [field]: { ...recordAt(result, 'metadata', field), [mark]: textAt(body.metadata, field, mark) },
  });
  const metadata = { ...body.metadata, ...marked('labels', STACK_LABEL), ...marked('annotations', STACK_MARK) };
  return { ...result, metadata };
}

/** Whether some autoscaler in the cluster, which need not be the stack's, scales the object. */
export async function hasAutoscaler(requests: Requests, object: KubeObject): Promise<boolean> {
  try {
    const scalers = await requests.send(
      async ({ cluster }) => {
        const type = await cluster.resolve({ group: 'autoscaling', kind: 'HorizontalPodAutoscaler' });
        return type ? (await cluster.list({ type, namespace: object.home })).items : [];
      },
      { about: object },
    );
    const targets = scalers.map((scaler) => recordAt(scaler, 'spec', 'scaleTargetRef'));
    return targets.some(({ kind, name }) => kind === object.kind && name === object.name);
  } catch (error) {
    // Too many replicas do less harm than one.
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}
