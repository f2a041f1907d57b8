import { listAt, recordAt, textAt, valueAt, type Json } from '../model/json.ts';
import { didYouMean } from '../model/spelling.ts';
import type { LiveObject } from './live-object.ts';
import { containerStatusesOf } from './pods.ts';

/** A key of a Secret or a ConfigMap without which a pod cannot start. */
export interface KeyReference {
  readonly kind: 'Secret' | 'ConfigMap';
  readonly name: string;
  readonly key: string;
  readonly usedAs: 'variable' | 'file';
}

const KINDS = [
  ['Secret', 'secret'],
  ['ConfigMap', 'configMap'],
] as const;

/**
 * Lists the keys that the kubelet must read now to get further with a pod. A container that waits for an init container
 * does not count yet, because the init container may write the key.
 */
export function keysAwaitedBy(pod: LiveObject): KeyReference[] {
  const [init, main] = [listAt(pod, 'spec', 'initContainers'), listAt(pod, 'spec', 'containers')];
  const statuses = containerStatusesOf(pod);
  const hasNotRun = (status: Json): boolean =>
    valueAt(status, 'state', 'waiting') !== undefined && valueAt(status, 'lastState', 'terminated') === undefined;
  if ((textAt(pod, 'status', 'phase') ?? 'Pending') === 'Pending' && statuses.every(hasNotRun)) {
    const first = init.length > 0 ? init.slice(0, 1) : main;
    return [...first.flatMap(variableKeysOf), ...fileKeysOf(pod.spec, [...init, ...main])];
  }
  const refused = statuses
    .filter((status) => textAt(status, 'state', 'waiting', 'reason') === 'CreateContainerConfigError')
    .map((status) => textAt(status, 'name'));
  return [...init, ...main].filter((container) => refused.includes(textAt(container, 'name'))).flatMap(variableKeysOf);
}

/** Lists the keys without which the kubelet does not start one container of a pod spec. */
export function requiredKeysOf(spec: Json, container: Json): KeyReference[] {
  return [...variableKeysOf(container), ...fileKeysOf(spec, [container])];
}

/** The labels and annotations of Kubernetes and of deployers. Any other may be an operator's. */
const PLAIN_METADATA = /^[^/]*$|(^|\.)(kubernetes\.io|helm\.sh|tideway\.dev|argoproj\.io|fluxcd\.io|k14s\.io)\//;

/** Whether the type, owners, labels or annotations of a Secret or a ConfigMap suggest that a controller fills it in. */
export function hasOperatorMetadata(source: Json): boolean {
  const names = ['labels', 'annotations'].flatMap((field) => Object.keys(recordAt(source, 'metadata', field)));
  return (
    listAt(source, 'metadata', 'ownerReferences').length > 0 ||
    textAt(source, 'type') === 'kubernetes.io/service-account-token' ||
    names.some((name) => !PLAIN_METADATA.test(name))
  );
}

/** The keys that a Secret or a ConfigMap offers. A variable cannot come from a ConfigMap's `binaryData`. */
export function keysIn(source: Json, { usedAs }: Pick<KeyReference, 'usedAs'>): string[] {
  const fields = ['data', 'stringData', ...(usedAs === 'file' ? ['binaryData'] : [])];
  return fields.flatMap((field) => Object.keys(recordAt(source, field)));
}

/** Such as `has no key pasword; did you mean password?` */
export function describeMissingKey({ key }: KeyReference, keys: readonly string[]): string {
  return `has no key ${key}${didYouMean(key, keys)}`;
}

function variableKeysOf(container: Json): KeyReference[] {
  return listAt(container, 'env').flatMap((variable) =>
    KINDS.flatMap(([kind, field]) => {
      const source = valueAt(variable, 'valueFrom', `${field}KeyRef`);
      return requiredKeys(kind, source, [textAt(source, 'key')], 'variable');
    }),
  );
}

/** The kubelet does not set up a volume that no container mounts. */
function fileKeysOf(spec: Json | undefined, containers: readonly Json[]): KeyReference[] {
  const mounted = containers.flatMap((each) => listAt(each, 'volumeMounts')).map((mount) => textAt(mount, 'name'));
  return listAt(spec, 'volumes')
    .filter((volume) => mounted.includes(textAt(volume, 'name')))
    .flatMap((volume) => [volume, ...listAt(volume, 'projected', 'sources')])
    .flatMap((volume) =>
      KINDS.flatMap(([kind, field]) => {
        const keys = listAt(volume, field, 'items').map((item) => textAt(item, 'key'));
        return requiredKeys(kind, valueAt(volume, field), keys, 'file');
      }),
    );
}

function requiredKeys(
  kind: KeyReference['kind'],
  source: Json | undefined,
  keys: readonly (string | undefined)[],
  usedAs: KeyReference['usedAs'],
): KeyReference[] {
  const name = textAt(source, 'name') ?? textAt(source, 'secretName');
  if (!name || valueAt(source, 'optional') === true) return [];
  return keys.flatMap((key) => (key ? { kind, name, key, usedAs } : []));
}
