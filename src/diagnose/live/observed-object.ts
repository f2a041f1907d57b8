import type { GroupKind } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { placeLive } from '../../kube/placement.ts';
import { distinctBy } from '../../model/collections.ts';
import { groupKindOf, type Identity, type KubeObject } from '../../model/object.ts';

/** The result of reading one object, in the form that needs and deployers accept. */
export interface ReadResult extends KubeObject {
  /** Absent if the cluster has no such object. */
  readonly live?: LiveObject;
}

export interface ExistingObject extends ReadResult {
  /** The messages in `live` are masked. Those in `body` are not, so only CEL expressions may see them. */
  readonly live: LiveObject;
}

const NO_FILE = { file: '', line: 0 };
/** Tools copy a whole Secret into an annotation, so only the annotations that state an order are kept. */
const ORDER_ANNOTATION = /^(argocd\.argoproj\.io|helm\.sh|tideway\.dev)\//;

export function present(found: LiveObject): ExistingObject {
  const live = isSecret(groupKindOf(found)) ? withoutValues(found) : found;
  return { ...placeLive(live, NO_FILE), live };
}

export function absent({ group, kind, namespace, name }: Identity, version = 'v1'): ReadResult {
  const apiVersion = [group, version].filter(Boolean).join('/');
  return placeLive({ apiVersion, kind, metadata: { name, namespace, uid: '', resourceVersion: '' } }, NO_FILE);
}

export function isPresent(object: ReadResult | undefined): object is ExistingObject {
  return object?.live !== undefined;
}

export function isTerminating(object: ReadResult | undefined): boolean {
  return object?.live?.metadata.deletionTimestamp !== undefined;
}

export function isSecret({ group, kind }: GroupKind): boolean {
  return group === '' && kind === 'Secret';
}

/** Lists the subject first, and then every other object once. */
export function withSubjectFirst(subject: KubeObject, others: readonly (KubeObject | undefined)[]): KubeObject[] {
  return distinctBy([subject, ...others.filter((other) => other !== undefined)], ({ key }) => key);
}

function withoutValues({ apiVersion, kind, metadata }: LiveObject): LiveObject {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => ORDER_ANNOTATION.test(key));
  return { apiVersion, kind, metadata: { ...metadata, annotations: Object.fromEntries(annotations) } };
}
