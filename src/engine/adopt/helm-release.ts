import { gunzipSync } from 'node:zlib';
import * as v from 'valibot';
import { hasStatus, type ResourceType } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE } from '../../kube/helm-releases.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { leavesWithPaths } from '../../kube/value-paths.ts';
import { chartIn, type ChartRelease } from '../../model/chart-release.ts';
import { fromJsonText, isRecord, textAt, type JsonObject, type Path } from '../../model/json.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import type { Requests, SendOptions } from '../clients/requests.ts';
import { HELM_COPY, SECRETS, SecretStore } from '../ledger/secret-store.ts';

/** Where Helm's storage drivers keep a release. */
const STORES: readonly ResourceType[] = [SECRETS, knownType('v1', 'ConfigMap')];
/** Helm's records are read with the credentials that deploy the objects. In the controller, those are the tenant's. */
const AS_DEPLOYER: SendOptions = { about: {} };
const LARGEST_UNPACKED = 200 * 2 ** 20;

const ReleaseSchema = v.object({
  manifest: v.nullish(v.string(), ''),
  hooks: v.nullish(v.array(v.object({ manifest: v.string() })), []),
  chart: v.nullish(v.custom<JsonObject>(isRecord), {}),
  config: v.nullish(v.custom<JsonObject>(isRecord), {}),
  info: v.nullish(v.object({ notes: v.nullish(v.string(), '') }), {}),
});

export interface HelmRecord {
  readonly type: ResourceType;
  readonly metadata: LiveObject['metadata'];
  readonly version: number;
  readonly status: string;
}

export interface HelmRelease {
  /** A Composition's release need not have the name or the namespace of its stack. */
  readonly id: StackId;
  /** Oldest first. */
  readonly records: readonly HelmRecord[];
  /** The last revision that was deployed, or else the last that was tried. */
  readonly current: HelmRecord;
  readonly wasDeployed: boolean;
  /** The manifests and hooks of `current`. */
  readonly texts: readonly string[];
  /** The manifests of the upgrades that failed after `current`, newest first. They may have left objects behind. */
  readonly failedTexts: readonly string[];
  /** The chart, the values and the notes of `current`. */
  readonly recorded: ChartRelease;
  /** `current` as Helm packed it: gzipped JSON, with the chart and its values. */
  readonly packed: Buffer;
}

/** Returns the Helm release that a live object's annotations name. */
export function releaseNamedOn({ metadata: { annotations = {} } }: LiveObject): StackId | undefined {
  const [name, namespace] = [annotations[RELEASE_NAME], annotations[RELEASE_NAMESPACE]];
  return name && namespace ? { name, namespace } : undefined;
}

/** Lists a release's records, oldest first. An uninstalled release has none. */
export async function helmRecordsOf(requests: Requests, { name, namespace }: StackId): Promise<HelmRecord[]> {
  if (!/^[a-z0-9.-]{1,53}$/.test(name)) return [];
  const lists = STORES.map(async (type) => {
    const collection = { type, namespace, labels: { owner: 'helm', name } };
    const { items } = await requests
      .send((cluster) => cluster.list({ ...collection, metadataOnly: true }), AS_DEPLOYER)
      .catch((error) => {
        if (type === SECRETS || !hasStatus(error, 403)) throw error;
        return { items: [] };
      });
    return items.map(({ metadata }) => {
      return { type, metadata, version: Number(metadata.labels?.version) || 0, status: metadata.labels?.status ?? '' };
    });
  });
  const records = (await Promise.all(lists)).flat().sort((a, b) => a.version - b.version);
  return records.at(-1)?.status === 'uninstalled' ? [] : records;
}

export async function readStoredHelmRelease(requests: Requests, id: StackId): Promise<HelmRelease | undefined> {
  const records = await helmRecordsOf(requests, id);
  const last = records.at(-1);
  if (!last) return undefined;
  if (/^(pending-|uninstalling)/.test(last.status)) {
    throw new InputError(
      `Helm release ${id.name} is ${last.status}. Wait for Helm to finish or, if it was killed, ` +
        `delete ${last.type.kind} ${last.metadata.name} in namespace ${id.namespace}.`,
    );
  }
  const deployed = records.findLast(({ status }) => status === 'deployed' || status === 'superseded');
  const current = deployed ?? last;
  const wanted = records.filter(({ version }) => version >= current.version);
  const [first, ...failed] = await Promise.all(wanted.map((record) => contentsOf(requests, id, record)));
  const failedTexts = failed.reverse().flatMap(({ texts }) => texts);
  return { id, records, current, wasDeployed: deployed !== undefined, ...first!, failedTexts };
}

/** Keeps a copy of Helm's record beside the ledger, because nothing else has the chart's files. */
export async function keepHelmCopy(requests: Requests, id: StackId, release: HelmRelease): Promise<void> {
  await new SecretStore(requests, id).putSlice(HELM_COPY, release.packed);
}

export async function deleteHelmRecords(requests: Requests, release: HelmRelease): Promise<void> {
  // The newest record is deleted last, so that an interrupted run finds the same release again.
  for (const { type, metadata } of release.records) {
    const address = { type, namespace: release.id.namespace, name: metadata.name };
    await requests.send((cluster) => cluster.delete(address, { uid: metadata.uid }), AS_DEPLOYER);
  }
}

async function contentsOf(
  requests: Requests,
  { name, namespace }: StackId,
  { type, metadata }: HelmRecord,
): Promise<Pick<HelmRelease, 'texts' | 'recorded' | 'packed'>> {
  const stored = await requests.send((cluster) => cluster.get({ type, namespace, name: metadata.name }), AS_DEPLOYER);
  const text = textAt(stored, 'data', 'release') ?? '';
  const packed = Buffer.from(type === SECRETS ? Buffer.from(text, 'base64').toString() : text, 'base64');
  try {
    const json = gunzipSync(packed, { maxOutputLength: LARGEST_UNPACKED }).toString();
    const { manifest, hooks, chart, config, info } = v.parse(ReleaseSchema, fromJsonText(json));
    const texts = [manifest, ...hooks.map((hook) => hook.manifest)];
    const values = { tree: config, integers: integersIn(config, texts), secrets: [] };
    const notes = info.notes.trim() || undefined;
    return { packed, texts, recorded: { name, namespace, chart: chartIn(chart.metadata), values, notes } };
  } catch {
    // A parser's own message could quote a password.
    throw new InputError(`Helm release ${name} cannot be read: ${type.kind} ${metadata.name} is damaged.`);
  }
}

/**
 * Helm's record does not tell an integer from a float. From a million on they are printed differently, so such a number
 * counts as an integer unless the manifests have it as `1e+06`.
 */
function integersIn(config: JsonObject, texts: readonly string[]): Path[] {
  return leavesWithPaths(config).flatMap(({ path, value }) => {
    const number = typeof value === 'number' || typeof value === 'bigint' ? Math.abs(Number(value)) : 0;
    if (!Number.isInteger(number) || number < 1e6 || number >= 2 ** 63) return [];
    const asFloat = number.toExponential().replace(/\+(\d)$/, '+0$1');
    return texts.some((text) => text.includes(asFloat)) ? [] : [path];
  });
}
