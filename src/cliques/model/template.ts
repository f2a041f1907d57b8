import { createHash } from 'node:crypto';
import { cached, distinct } from '../../model/collections.ts';
import { parseDuration } from '../../model/duration.ts';
import {
  listAt,
  numberAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from '../../model/json.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import { accountOf, type Workload } from '../../model/workload.ts';
import { mnnvlGroupOf } from './compute-domains.ts';
import { canonicalPodSpec, groveHashesOf } from './grove-hashes.ts';
import { apiOf, GROVE_API, isCliqueSet, KAI_QUEUE, type CliqueApi } from './labels.ts';

export const ANY_ORDER = 'CliqueStartupTypeAnyOrder';
export const IN_ORDER = 'CliqueStartupTypeInOrder';
export const EXPLICIT = 'CliqueStartupTypeExplicit';
export const DEFAULT_TERMINATION_DELAY = '4h';
export const TEMPLATE_PATH: Path = ['spec', 'template'];

export interface Autoscaling {
  readonly path: Path;
  readonly minReplicas: number;
  readonly maxReplicas: number;
  readonly metrics: readonly Json[];
}

export interface Scalable {
  readonly name: string;
  /** Its place in the manifest. */
  readonly path: Path;
  readonly replicas: number;
  readonly minAvailable: number;
  readonly autoscaling?: Autoscaling;
  readonly annotations: StringMap;
}

export interface CliqueTemplate extends Scalable {
  readonly api: CliqueApi;
  readonly roleName: string;
  readonly labels: StringMap;
  readonly podSpec: Readonly<JsonObject>;
  /** The cliques that it starts after, under the set's start-up type. */
  readonly parents: readonly string[];
  readonly group?: GroupTemplate;
  /** The NVLink group whose ComputeDomain its pods join. */
  readonly mnnvlGroup?: string;
  /** A hash of everything that goes into the clique's pods. */
  readonly ownHash: string;
  /** The hash in its pods' label: `ownHash`, or Grove's while the template is one that Grove ran. */
  readonly hash: string;
}

export interface GroupTemplate extends Scalable {
  readonly cliqueNames: readonly string[];
}

export interface SetTemplate {
  readonly api: CliqueApi;
  readonly name: string;
  readonly replicas: number;
  readonly isRolling: boolean;
  readonly startupType: string;
  readonly cliques: readonly CliqueTemplate[];
  readonly groups: readonly GroupTemplate[];
  /** Milliseconds; 0 if it cannot be read. */
  readonly terminationDelay: number;
  readonly priorityClassName?: string;
  /** That of its first clique, which a valid set has in all. */
  readonly scheduler: string;
  readonly publishNotReadyAddresses: boolean;
  readonly hash: string;
}

const templates = new WeakMap<JsonObject, SetTemplate>();

/** Reads a PodCliqueSet and fills in defaults. It accepts invalid input, which `cliqueSetFaults` reports. */
export const templateOf = (set: JsonObject): SetTemplate => cached(templates, set, () => read(set));

export function podsPerReplica({ cliques }: SetTemplate): number {
  return cliques.reduce((sum, clique) => sum + clique.replicas * (clique.group?.replicas ?? 1), 0);
}

export function hashOf(value: unknown, length = 10): string {
  return createHash('sha256').update(toJsonText(value)).digest('hex').slice(0, length);
}

export function setHashOf(cliques: readonly CliqueTemplate[]): string {
  return hashOf(cliques.map(({ name, hash }) => name + hash).sort());
}

function read(set: JsonObject): SetTemplate {
  const api = apiOf(set);
  const groveHashes = api === GROVE_API ? groveHashesOf(set) : undefined;
  const inUse = (hash: string): string => groveHashes?.get(hash) ?? hash;
  const template = recordAt(set, ...TEMPLATE_PATH);
  const startupType = textAt(template, 'cliqueStartupType') ?? ANY_ORDER;
  const priorityClassName = textAt(template, 'priorityClassName') || undefined;
  const groups = listAt(template, 'podCliqueScalingGroups').map((_, index) => readGroup(set, index));
  const groupOf = new Map(groups.flatMap((group) => group.cliqueNames.map((name) => [name, group] as const)));
  const cliques = listAt(template, 'cliques').map((entry, index, entries): CliqueTemplate => {
    const [name, path] = [textAt(entry, 'name') ?? '', [...TEMPLATE_PATH, 'cliques', index]];
    const [labels, annotations] = [recordAt(entry, 'labels') as StringMap, recordAt(entry, 'annotations') as StringMap];
    const podSpec = recordAt(entry, 'spec', 'podSpec');
    const replicas = numberAt(entry, 'spec', 'replicas') || 1;
    const layers = [annotations, groupOf.get(name)?.annotations, valueAt(set, 'metadata', 'annotations')];
    const mnnvlGroup = mnnvlGroupOf(api, podSpec, layers);
    const hashed = groveHashes ? canonicalPodSpec(podSpec) : podSpec;
    const ownHash = hashOf([labels, annotations, hashed, priorityClassName, ...(mnnvlGroup ? [mnnvlGroup] : [])]);
    const previous = startupType === IN_ORDER && index > 0 ? [textAt(entries[index - 1], 'name') ?? ''] : [];
    return {
      api,
      name,
      path,
      roleName: textAt(entry, 'spec', 'roleName') ?? '',
      replicas,
      minAvailable: numberAt(entry, 'spec', 'minAvailable') ?? replicas,
      autoscaling: readAutoscaling(set, [...path, 'spec', 'autoScalingConfig'], replicas),
      labels,
      annotations,
      podSpec,
      parents: startupType === EXPLICIT ? textsAt(entry, 'spec', 'startsAfter') : previous,
      group: groupOf.get(name),
      mnnvlGroup,
      ownHash,
      hash: inUse(ownHash),
    };
  });
  return {
    api,
    name: textAt(set, 'metadata', 'name') ?? '',
    replicas: numberAt(set, 'spec', 'replicas') ?? 0,
    isRolling: textAt(set, 'spec', 'updateStrategy', 'type') !== 'OnDelete',
    startupType,
    cliques,
    groups,
    terminationDelay: parseDuration(textAt(template, 'terminationDelay') ?? DEFAULT_TERMINATION_DELAY) ?? 0,
    priorityClassName,
    scheduler: schedulerOf(cliques[0]),
    publishNotReadyAddresses: valueAt(template, 'headlessServiceConfig', 'publishNotReadyAddresses') !== false,
    hash: inUse(setHashOf(cliques)),
  };
}

function readGroup(set: JsonObject, index: number): GroupTemplate {
  const path = [...TEMPLATE_PATH, 'podCliqueScalingGroups', index];
  const entry = valueAt(set, ...path);
  const replicas = numberAt(entry, 'replicas') ?? 1;
  return {
    name: textAt(entry, 'name') ?? '',
    path,
    replicas,
    minAvailable: numberAt(entry, 'minAvailable') ?? 1,
    autoscaling: readAutoscaling(set, [...path, 'scaleConfig'], replicas),
    annotations: recordAt(entry, 'annotations') as StringMap,
    cliqueNames: textsAt(entry, 'cliqueNames'),
  };
}

function readAutoscaling(set: JsonObject, path: Path, replicas: number): Autoscaling | undefined {
  const config = valueAt(set, ...path);
  if (!config) return undefined;
  return {
    path,
    minReplicas: numberAt(config, 'minReplicas') ?? replicas,
    maxReplicas: numberAt(config, 'maxReplicas') ?? 0,
    metrics: listAt(config, 'metrics'),
  };
}

/** The schedulers that place a gang as a whole, given a PodGroup. */
export type GangScheduler = 'volcano' | 'kai-scheduler';

export function gangSchedulerOf({ scheduler }: SetTemplate): GangScheduler | undefined {
  return scheduler === 'volcano' || scheduler === 'kai-scheduler' ? scheduler : undefined;
}

export function schedulerOf(clique: CliqueTemplate | undefined): string {
  return textAt(clique?.podSpec, 'schedulerName') || 'default-scheduler';
}

export function queuesOf(set: JsonObject): string[] {
  const template = templateOf(set);
  const scheduler = gangSchedulerOf(template);
  if (!scheduler) return [];
  const key = scheduler === 'volcano' ? template.api.volcanoQueue : KAI_QUEUE;
  const sources = [set.metadata, ...template.cliques.map(({ path }) => valueAt(set, ...path))];
  return distinct(
    sources.flatMap((source) => textAt(source, 'labels', key) || textAt(source, 'annotations', key) || []),
  );
}

/** Returns each clique as a workload, so that whatever its pods refer to becomes a need of the set. */
export function cliqueWorkloads(object: KubeObject): Workload[] {
  if (!isCliqueSet(object)) return [];
  const { replicas, cliques } = templateOf(object.body);
  return cliques.map(({ path, podSpec, labels }) => ({
    object,
    runs: replicas === 0 ? 'idle' : 'service',
    specPath: [...path, 'spec', 'podSpec'],
    spec: podSpec,
    podLabels: labels,
    account: accountOf(podSpec),
  }));
}
