// The types of the tideway.dev API. The API server has validated each object against its CRD.
import { GROUP, VERSION } from '../../controller-runtime/crd-schema.ts';
import { clusterType, knownType } from '../../controller-runtime/resource-types.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { JsonObject } from '../../model/json.ts';

export const API_VERSION = `${GROUP}/${VERSION}`;
export const COMPOSITIONS = knownType(API_VERSION, 'Composition');
export const SYMPHONIES = knownType(API_VERSION, 'Symphony');
export const SYNTHESIZERS = clusterType(API_VERSION, 'Synthesizer');

export const FINALIZER = `${GROUP}/cleanup`;
export const IGNORE_SIDE_EFFECTS = 'eno.azure.io/ignore-side-effects';
export const FORCE_RESYNTHESIS = 'eno.azure.io/force-resynthesis';
export const SYMPHONY_DELETING = 'eno.azure.io/symphony-deleting';
export const FORCE_DELETE = 'eno.azure.io/forceDeleteWhenSymphonyGone';

type NamespacedReference = { name: string; namespace?: string };
export type CompositionId = Required<NamespacedReference>;
type Binding = { key: string; resource: NamespacedReference };
type SynthesisEnvVar = { name: string; value?: string };

export type Ref = {
  key: string;
  resource: { group?: string; version?: string; kind: string; name?: string; namespace?: string };
  defer?: boolean;
  optional?: boolean;
};

export type Synthesizer = LiveObject & {
  spec: {
    image: string;
    command: string[];
    execTimeout: string;
    podTimeout: string;
    refs?: Ref[];
    podOverrides?: { labels?: JsonObject; annotations?: JsonObject; resources?: JsonObject; affinity?: JsonObject };
    rollout?: { batchSize?: number | string };
  };
};

export type GitRepository = { url: string; ref: string; secretRef?: { name: string } };

type ValuesReference = {
  kind: 'Secret' | 'ConfigMap';
  name: string;
  valuesKey: string;
  targetPath?: string;
  literal?: boolean;
  optional?: boolean;
};

type ReleaseOptions = {
  releaseName?: string;
  valueFiles?: string[];
  valuesFrom?: ValuesReference[];
  values?: JsonObject;
  set?: string[];
  skipCRDs?: boolean;
};

type GitSource = GitRepository & { path: string; interval: string; helm?: ReleaseOptions };

/** A chart's `valueFiles` that start with this folder are in its `git` repository. */
export const VALUES_REPOSITORY = '$git';

export type ChartSource = ReleaseOptions & {
  repository: string;
  name: string;
  version?: string;
  interval: string;
  secretRef?: { name: string };
  plainHTTP?: boolean;
  git?: GitRepository;
};

/** What a source resolved to. */
export type SourceVersion = { commit?: string; chartVersion?: string };

/** The fields that a Symphony copies to each of its Compositions. */
type SharedSpec = {
  bindings?: Binding[];
  synthesisEnv?: SynthesisEnvVar[];
  serviceAccountName?: string;
  targetNamespace?: string;
  kubeConfig?: { secretRef: { name: string; key?: string } };
  adopt?: boolean;
  allowDelete?: string[];
  suspend?: boolean;
};

export type Composition = LiveObject & {
  metadata: { namespace: string };
  spec: SharedSpec & {
    synthesizer?: { name?: string; labelSelector?: JsonObject };
    git?: GitSource;
    chart?: ChartSource;
    resources?: JsonObject[];
    dependsOn?: NamespacedReference[];
    allowEmpty?: boolean;
  };
  status?: CompositionStatus & { shards?: Record<string, CompositionStatus> };
};

export type Variation = {
  synthesizer: { name: string };
  bindings?: Binding[];
  synthesisEnv?: SynthesisEnvVar[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  optional?: boolean;
  dependsOn?: { synthesizer: string }[];
};

export type Symphony = LiveObject & {
  metadata: { namespace: string };
  spec: SharedSpec & { variations?: Variation[] };
};

export type InputRevision = {
  key: string;
  /** The input's type, namespace and name. */
  source: string;
  resourceVersion: string;
  revision?: number;
  synthesizerGeneration?: number;
  compositionGeneration?: number;
  ignoreSideEffects?: boolean;
};

export type SynthesisResult = {
  message: string;
  severity: 'error' | 'warning' | 'info';
  tags?: Record<string, string>;
};

export type Trigger =
  | 'First'
  | 'Forced'
  | 'CompositionChanged'
  | 'InputChanged'
  | 'NewCommit'
  | 'NewChartVersion'
  | 'LedgerLost'
  | 'SynthesizerChanged'
  | 'DeferredInputChanged'
  | 'Retry';

export type Synthesis = SourceVersion & {
  uuid: string;
  trigger: Trigger;
  observedCompositionGeneration?: number;
  observedSynthesizerGeneration?: number;
  synthesizerUID?: string;
  inputRevisions?: InputRevision[];
  attempts: number;
  deferred?: boolean;
  /** Set if the Synthesizer's rollout waits for this synthesis to be ready. */
  inBatch?: boolean;
  initialized: string;
  synthesized?: string;
  reconciled?: string;
  ready?: string;
  canceled?: string;
  results?: SynthesisResult[];
  /** The number of the ledger revision that holds the output. */
  revision?: number;
  checksum?: string;
  resourceSlices?: { name: string }[];
};

export type DependencyStatus = {
  blocked: true;
  reason: string;
  blockedBy: (CompositionId & { reason: string })[];
};
export type AwaitedResource = { group: string; kind: string; namespace: string; name: string; reason: string };
export type ResourceCounts = { total: number; reconciled: number; ready: number; failed: number };

export type CompositionStatus = {
  observedGeneration?: number;
  simplified?: { status: string; error?: string };
  conditions?: JsonObject[];
  inFlightSynthesis?: Synthesis;
  currentSynthesis?: Synthesis;
  previousSynthesis?: Synthesis;
  inputRevisions?: InputRevision[];
  dependencyStatus?: DependencyStatus;
  resources?: ResourceCounts;
  waitingFor?: AwaitedResource[];
  unverified?: AwaitedResource[];
};

export function releaseOptionsOf({ spec }: Composition): ReleaseOptions {
  return spec.chart ?? spec.git?.helm ?? {};
}

export function isDeleting({ metadata }: LiveObject): boolean {
  return metadata.deletionTimestamp !== undefined;
}

/** Whether a status says Ready of this generation. */
export function isReadyAt(generation: number | undefined, status: CompositionStatus | undefined): boolean {
  return status?.observedGeneration === generation && conditionOf({ status }, 'Ready')?.isTrue === true;
}
