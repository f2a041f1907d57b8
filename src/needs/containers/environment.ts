// The variables and files of a container, as far as the input has them. Values may come from Secrets.
import { secretDataOf } from '../../kube/secrets/values.ts';
import { holdsCiphertext } from '../../kube/secrets/sops.ts';
import { cached } from '../../model/collections.ts';
import { listAt, recordAt, textAt, valueAt, type Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { bounded, UNKNOWN } from '../shell/state.ts';

const NAMESPACE_FILE = /^(\/var)?\/run\/secrets\/kubernetes\.io\/serviceaccount\/namespace$/;

export interface Environment {
  readonly variables: ReadonlyMap<string, string>;
  /** Whether `envFrom` names a source that is not in the input, and that may set any other variable. */
  readonly hasMore: boolean;
}

type Data = ReadonlyMap<string, string>;
const contents = new WeakMap<KubeObject, Data>();

function dataOf(index: ObjectIndex, from: KubeObject, kind: string, name = ''): Data | undefined {
  const [source] = index.find(from, kind, name);
  if (!source) return undefined;
  return cached(contents, source, () => {
    const entries = kind === 'Secret' ? [...secretDataOf(source.body)] : Object.entries(recordAt(source.body, 'data'));
    const texts = entries.map(([key, value]) => [key, Buffer.isBuffer(value) ? value.toString() : value] as const);
    return new Map(
      texts.map(([key, text]) => [key, typeof text !== 'string' || holdsCiphertext(text) ? UNKNOWN : text]),
    );
  });
}

/** Replaces `$(NAME)` as the kubelet does in `command`, `args` and `env`. */
export function expandedByKubelet(text: string, variables: Environment['variables']): string {
  return text.replace(/\$\$|\$\(([\w.-]+)\)/g, (whole, name?: string) => (name ? (variables.get(name) ?? whole) : '$'));
}

export function environmentOf(index: ObjectIndex, { object }: Workload, container: Json): Environment {
  const variables = new Map<string, string>();
  let hasMore = false;
  for (const entry of listAt(container, 'envFrom')) {
    const [kind, field] = valueAt(entry, 'secretRef') ? ['Secret', 'secretRef'] : ['ConfigMap', 'configMapRef'];
    const data = dataOf(index, object, kind, textAt(entry, field, 'name'));
    hasMore ||= !data;
    for (const [key, value] of data ?? []) variables.set((textAt(entry, 'prefix') ?? '') + key, value);
  }
  const valueFrom = (source: Json): string | undefined => {
    if (textAt(source, 'fieldRef', 'fieldPath') === 'metadata.namespace') return object.home;
    const [kind, field] = valueAt(source, 'secretKeyRef')
      ? ['Secret', 'secretKeyRef']
      : ['ConfigMap', 'configMapKeyRef'];
    return dataOf(index, object, kind, textAt(source, field, 'name'))?.get(textAt(source, field, 'key') ?? '');
  };
  for (const entry of listAt(container, 'env')) {
    const source = valueAt(entry, 'valueFrom');
    const value = source ? valueFrom(source) : bounded(expandedByKubelet(textAt(entry, 'value') ?? '', variables));
    variables.set(textAt(entry, 'name') ?? '', value ?? UNKNOWN);
  }
  return { variables, hasMore };
}

/** Returns the text of a file that a ConfigMap or a Secret of the input puts into the container. */
export function mountedFile(
  index: ObjectIndex,
  { object, spec }: Workload,
  container: Json,
  name: string,
): string | undefined {
  if (NAMESPACE_FILE.test(name)) return object.home;
  const path = name.startsWith('/') ? name : `${textAt(container, 'workingDir') ?? ''}/${name.replace(/^\.\//, '')}`;
  for (const mount of listAt(container, 'volumeMounts')) {
    const folder = (textAt(mount, 'mountPath') ?? '').replace(/\/$/, '');
    if (!`${path}/`.startsWith(`${folder}/`)) continue;
    const inVolume = `${textAt(mount, 'subPath') ?? ''}${path.slice(folder.length)}`.replace(/^\//, '');
    const volume = listAt(spec, 'volumes').find((one) => textAt(one, 'name') === textAt(mount, 'name'));
    for (const holder of [volume, ...listAt(volume, 'projected', 'sources')]) {
      const [kind, field] = valueAt(holder, 'secret') ? ['Secret', 'secret'] : ['ConfigMap', 'configMap'];
      const items = listAt(holder, field, 'items');
      const item = items.find((one) => textAt(one, 'path') === inVolume);
      const data = dataOf(index, object, kind, textAt(holder, field, 'name') ?? textAt(holder, field, 'secretName'));
      const text = data?.get(items.length > 0 ? (textAt(item, 'key') ?? '') : inVolume);
      if (text !== undefined) return text;
    }
  }
  return undefined;
}
