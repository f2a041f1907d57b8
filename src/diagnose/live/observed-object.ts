import type { ResourceType } from '../../cluster/port.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { place } from '../../kube/placement.ts';
import { groupKindOf, groupVersionKindOf, type Identity, type KubeObject } from '../../model/object.ts';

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
  return { ...placed(live), live };
}

export function absent({ group, kind, namespace, name }: Identity, type?: ResourceType): ReadResult {
  const apiVersion = [group, type?.version ?? 'v1'].filter(Boolean).join('/');
  return placed({ apiVersion, kind, metadata: { name, namespace, uid: '', resourceVersion: '' } });
}

export function isPresent(object: ReadResult | undefined): object is ExistingObject {
  return object?.live !== undefined;
}

export function isTerminating(object: ReadResult | undefined): boolean {
  return object?.live?.metadata.deletionTimestamp !== undefined;
}

export function isSecret({ group, kind }: { group: string; kind: string }): boolean {
  return group === '' && kind === 'Secret';
}

export function isOwnedBy({ live }: ExistingObject, owner: ExistingObject): boolean {
  return live.metadata.ownerReferences?.some(({ uid }) => uid === owner.live.metadata.uid) ?? false;
}

function placed(body: LiveObject): KubeObject {
  const { name, namespace = '', labels, annotations } = body.metadata;
  const metadata = { labels: labels ?? {}, annotations: annotations ?? {} };
  const manifest = { ...groupVersionKindOf(body), name, namespace, ...metadata, body };
  return place({ ...manifest, origin: NO_FILE }, { namespace }, () => namespace !== '');
}

function withoutValues({ apiVersion, kind, metadata }: LiveObject): LiveObject {
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => ORDER_ANNOTATION.test(key));
  return { apiVersion, kind, metadata: { ...metadata, annotations: Object.fromEntries(annotations) } };
}
