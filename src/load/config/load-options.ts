import { resolve } from 'node:path';
import type { Destination } from '../../kube/placement.ts';
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import type { Advise } from '../../model/advice.ts';
import type { UserValues } from '../../model/chart-release.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { DeployerName } from '../../model/stack.ts';
import type { Content } from '../result/result.ts';
import type { ChartOptions } from './chart-options.ts';
import type { Target } from './target.ts';

export interface LoadOptions extends ChartOptions {
  /** Files, folders, chart archives, `oci://` charts, and `-` for standard input. */
  readonly paths: readonly string[];
  /** The user named no path, so the `targets` of tideway.yaml stand for `paths`, if there are any. */
  readonly useTargets?: boolean;
  /** Targets to load instead of those. */
  readonly targets?: readonly Target[];
  /** A chart that is given no values is also loaded with each of its `ci/*-values.yaml`. */
  readonly useCiValues?: boolean;
  readonly namespace: string;
  /** Detected if absent. */
  readonly as?: DeployerName;
  /** Read the sources of Applications, ApplicationSets, Flux Kustomizations and HelmReleases as child stacks. */
  readonly follow: boolean;
  readonly rules?: readonly string[];
  readonly root?: string;
  /** Paths start from `root` instead of the working folder, nothing outside it is read, and no rendering is cached. */
  readonly confined?: boolean;
  /** Words the advice in messages. By default it names the CLI's flags. */
  readonly advise?: Advise;
  /** Earlier values, over which a chart among `paths` gets those that are given. */
  readonly reused?: ReusedValues;
  /** The Helm release name of a chart among `paths`; the chart's name by default. */
  readonly release?: string;
  /** Name each release after its chart's folder instead, as earlier versions did and their baselines record. */
  readonly releaseFromFolder?: boolean;
  /** The URL of a chart repository. `paths` are then the names of its charts. */
  readonly repo?: string;
  /** The version of a remote chart among `paths`, or a range; the newest by default. */
  readonly version?: string;
  /** Render charts against a cluster, and download those that are missing. */
  readonly live?: LiveOptions;
  /** What the cluster has. It takes the place of a target's own. */
  readonly snapshot?: Snapshot;
  /** A file found in a folder that fails to parse or render is reported as unread, not as an error. */
  readonly lenient?: boolean;
}

export interface ReusedValues {
  readonly values: UserValues;
  /** They are used only if no value at all is given, as by `helm upgrade`. */
  readonly unlessGiven?: boolean;
}

export interface ApiResponse {
  readonly status: number;
  readonly body: string;
}

/** What `.Capabilities` holds. The API versions come as `group/version` and as `group/version/Kind`. */
export interface Capabilities {
  readonly kubeVersion: string;
  readonly apiVersions: readonly string[];
}

/** The cluster that a source is rendered against, and the state of the release. */
export interface LiveOptions {
  readonly upgrade: boolean;
  readonly revision: number;
  /** The kubeconfig context of the default cluster, which a helmfile may name. */
  readonly context?: string;
  /** Answers what Helm asks of the API server. It throws if the server does not answer. */
  readonly get: (path: string, accept?: string) => Promise<ApiResponse>;
  /** Returns a destination cluster's capabilities, or `undefined` if no context is mapped to it. */
  readonly capabilities?: (cluster: string | undefined) => Promise<Capabilities | undefined>;
  /** Whether the followed object with this key is yet to be installed, in a stack that has a ledger. */
  readonly isNew?: (ownerKey: string) => boolean;
  /** The Secrets that have been read so far. A renderer's errors are masked for them. */
  readonly secrets?: () => readonly JsonObject[];
  /** `htpasswd` and `bcrypt` print the password instead of a hash. */
  readonly revealsPasswords?: boolean;
  /** Reads a Secret or a ConfigMap from the cluster that the objects go to. It throws if the cluster will not say. */
  readonly read?: (kind: 'Secret' | 'ConfigMap', namespace: string, name: string) => Promise<JsonObject | undefined>;
  /** Reads each child stack that is a Helm release, by calling `read` as often as it needs. */
  readonly readRelease?: (owner: KubeObject, read: ReadRelease, live: LiveOptions) => Promise<ReleaseContent>;
  /** Is told that a selector chooses among a helmfile's releases, and which chosen ones have `installed: false`. */
  readonly onSelection?: (uninstalls: readonly { readonly name: string; readonly namespace: string }[]) => void;
  /** Is asked before Helm is run. If it says no, the chart gives no manifests. */
  readonly shouldRender?: (inputs: ChartInputs) => boolean;
}

export type ReleaseContent = Content & Destination;
export type ReadRelease = (live: LiveOptions) => Promise<ReleaseContent>;

/** What a chart's output depends on. Each flag is set unless its files show otherwise. */
export interface ChartInputs {
  readonly name: string;
  readonly namespace: string;
  /** Of its files, its values and Helm's version. */
  readonly digest: string;
  readonly asksForApis: boolean;
  readonly looksUp: boolean;
  /** Two renders may differ. */
  readonly mayVary: boolean;
  /** Two renders may agree today, and differ tomorrow. */
  readonly mayAge: boolean;
}

/** Returns the capabilities of a destination, from the cluster itself or from a snapshot of the default one. */
export async function capabilitiesOf(
  { live, snapshot }: LoadOptions,
  cluster: string | undefined,
): Promise<Partial<Capabilities> | undefined> {
  return cluster === undefined && snapshot ? snapshot.capabilities : live?.capabilities?.(cluster);
}

export function baseFolderOf({ confined, root }: LoadOptions): string {
  return confined && root ? resolve(root) : process.cwd();
}
