import { encryptedFieldOf, findCiphertext } from '../../../kube/secrets/sops.ts';
import { hasFluxPolicy, isIgnoredByFlux } from '../../../model/flux-policies.ts';
import { listAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import { messageOf } from '../../../model/problem.ts';
import { Broken, Unread } from '../../result/errors.ts';
import type { Site } from '../source.ts';
import { referredTo } from './source-ref.ts';

type Data = Record<string, string>;

/**
 * The entries of the ConfigMap or Secret that `valuesFrom` or `substituteFrom` names.
 * Offline, the result is `undefined` if that is encrypted or not in the input.
 * For a cluster, it is what the object will hold after the run. An absent optional one is empty, and all else throws.
 */
export async function dataOf(reference: Json, owner: Manifest, site: Site): Promise<Data | undefined> {
  // These references have no namespace field.
  const [kind, name] = [textAt(reference, 'kind'), textAt(reference, 'name')];
  const declared = referredTo({ kind, name }, owner, site);
  const encrypted = declared && encryptedFieldOf(declared);
  if (!site.reading.options.live) return declared && !encrypted ? entriesOf(declared.body) : undefined;

  if ((kind !== 'Secret' && kind !== 'ConfigMap') || !name)
    throw new Broken('source-missing', 'each reference to values needs a name, and the kind ConfigMap or Secret');
  const namespace = owner.namespace || site.namespace;
  const what = `${kind} ${namespace}/${name}`;
  if (site.cluster !== undefined && !declared)
    throw new Unread('source-missing', `${what} is not in the input, and is in another cluster; declare it`);
  const live = site.cluster === undefined ? await readLive(kind, namespace, name, site) : undefined;
  const isWritten = declared && !isIgnoredByFlux(declared) && !(live && hasFluxPolicy(declared, 'ssa', 'IfNotPresent'));
  if (!isWritten && !live) {
    if (valueAt(reference, 'optional') === true) return {};
    throw new Broken(
      'source-missing',
      `${what} is neither in the cluster nor in a source that was read; create it first`,
    );
  }
  const data = isWritten ? { ...entriesOfOthers(live), ...entriesOf(declared.body) } : entriesOf(live);
  if ((isWritten && encrypted) || findCiphertext(data))
    throw new Broken('render-failed', `it takes values from ${what}, which is encrypted with SOPS; decrypt that first`);
  return data;
}

async function readLive(
  kind: 'Secret' | 'ConfigMap',
  namespace: string,
  name: string,
  { reading }: Site,
): Promise<JsonObject | undefined> {
  try {
    return await reading.options.live?.read?.(kind, namespace, name);
  } catch (error) {
    throw new Broken('source-missing', `${kind} ${namespace}/${name} could not be read: ${messageOf(error)}`);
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
  const others = listAt(live, 'metadata', 'managedFields').filter((entry) => textAt(entry, 'manager') !== 'tideway');
  const isOthers = (key: string): boolean => others.some((entry) => valueAt(entry, 'fieldsV1', 'f:data', `f:${key}`));
  return Object.fromEntries(Object.entries(entriesOf(live)).filter(([key]) => isOthers(key)));
}
