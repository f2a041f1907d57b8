import type { LiveMetadata } from '../../../kube/live-object.ts';
import { entriesOwning, MANAGER } from '../../../kube/managed-fields.ts';
import { encryptedFieldOf, findCiphertext } from '../../../kube/secrets/sops.ts';
import { hasFluxPolicy, isIgnoredByFlux } from '../../../model/flux-policies.ts';
import { recordAt, textAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { messageOf } from '../../../model/problem.ts';
import { renderFailed, sourceMissing, UnreadSource } from '../../result/errors.ts';
import type { ParentStack } from '../source.ts';
import { referredTo } from './source-ref.ts';

type Data = Record<string, string>;

/**
 * Returns the data of the ConfigMap or Secret that `valuesFrom` or `substituteFrom` names. Offline, it is `undefined`
 * if the object is encrypted or not in the input. On a deploy, it is what the object will hold after the run: a missing
 * optional object is empty, and any other missing or encrypted one throws.
 */
export async function referencedData(reference: Json, owner: Manifest, parent: ParentStack): Promise<Data | undefined> {
  // These references have no namespace field.
  const [kind, name] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  const declared = referredTo({ kind, name }, owner, parent);
  const encrypted = declared && encryptedFieldOf(declared);
  if (!parent.context.options.live) return declared && !encrypted ? entriesOf(declared.body) : undefined;

  if ((kind !== 'Secret' && kind !== 'ConfigMap') || !name)
    throw sourceMissing('each reference to values needs a name, and the kind ConfigMap or Secret');
  const namespace = owner.namespace || parent.namespace;
  const what = `${kind} ${namespace}/${name}`;
  if (parent.cluster !== undefined && !declared)
    throw new UnreadSource('source-missing', `${what} is not in the input, and is in another cluster; declare it`);
  const live = parent.cluster === undefined ? await readLive(kind, namespace, name, parent) : undefined;
  const isWritten = declared && !isIgnoredByFlux(declared) && !(live && hasFluxPolicy(declared, 'ssa', 'IfNotPresent'));
  if (!isWritten && !live) {
    if (valueAt(reference, 'optional') === true) return {};
    throw sourceMissing(`${what} is neither in the cluster nor in a source that was read; create it first`);
  }
  const data = isWritten ? { ...entriesOfOthers(live), ...entriesOf(declared.body) } : entriesOf(live);
  if ((isWritten && encrypted) || findCiphertext(data))
    throw renderFailed(`it takes values from ${what}, which is encrypted with SOPS; decrypt that first`);
  return data;
}

async function readLive(
  kind: 'Secret' | 'ConfigMap',
  namespace: string,
  name: string,
  { context }: ParentStack,
): Promise<JsonObject | undefined> {
  try {
    return await context.options.live?.read?.(kind, namespace, name);
  } catch (error) {
    throw sourceMissing(`${kind} ${namespace}/${name} could not be read: ${messageOf(error)}`);
  }
}

function entriesOf(body: JsonObject | undefined): Data {
  const entries = (field: string): [string, string][] =>
    Object.entries(recordAt(body, field)).flatMap(([key, value]) =>
      typeof value === 'string' || value === null ? [[key, value ?? '']] : [],
    );
  const decode = (text: string): string => (body?.kind === 'Secret' ? Buffer.from(text, 'base64').toString() : text);
  return Object.fromEntries([
    ...entries('data').map(([key, value]) => [key, decode(value)] as const),
    ...entries('stringData'),
  ]);
}

/** The entries that another field manager wrote, which stay when Tideway applies the declared ones. */
function entriesOfOthers(live: JsonObject | undefined): Data {
  const metadata = recordAt(live, 'metadata') as LiveMetadata;
  const isOthers = (key: string): boolean =>
    entriesOwning(metadata, 'data', key).some(({ manager }) => manager !== MANAGER);
  return Object.fromEntries(Object.entries(entriesOf(live)).filter(([key]) => isOthers(key)));
}
