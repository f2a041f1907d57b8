// The package's public types. They stand alone, so that no inner type becomes part of the promise.

export interface Identity {
  /** Absent for the default cluster. */
  readonly cluster?: string;
  readonly group: string;
  readonly kind: string;
  /** Empty for a cluster-scoped object. */
  readonly namespace: string;
  readonly name: string;
}

/** What to read. The fields mean what the command line's flags of the same names do. */
export interface Source {
  /** Files, folders or charts. */
  readonly paths: readonly string[];
  readonly namespace?: string;
  readonly rules?: readonly string[];
  readonly root?: string;
  readonly values?: readonly string[];
  readonly set?: readonly string[];
}

export interface Note {
  readonly code: string;
  readonly message: string;
  readonly object?: Identity;
  readonly file?: string;
  readonly line?: number;
}

export interface Loaded {
  readonly objects: readonly {
    readonly object: Identity;
    readonly file: string;
    readonly line: number;
    readonly manifest: Readonly<Record<string, unknown>>;
  }[];
  readonly unread: readonly Note[];
}

export interface Link {
  readonly object?: Identity;
  readonly event: string;
  readonly text: string;
  readonly because: string;
  readonly imposedBy: string;
  readonly file?: string;
  readonly line?: number;
}

export type Phase = 'install' | 'update' | 'teardown';

export interface Finding {
  readonly phase: Phase;
  /** `deadlock`, `race`, or a kind of advice. More kinds may come. */
  readonly kind: string;
  readonly code: string;
  readonly message: string;
  readonly help?: string;
  readonly objects: readonly Identity[];
  readonly chain: readonly Link[];
}

export interface CheckOptions {
  /** By default it is detected. */
  readonly as?: 'argocd' | 'helm' | 'helmfile' | 'flux' | 'kapp' | 'eno' | 'kubectl' | 'tideway';
  readonly phase?: Phase;
  /** A git ref or a folder to update from. */
  readonly against?: string;
  /** A file that `tideway snapshot` wrote. */
  readonly snapshot?: string;
}

/** What `tideway check --format json` prints. */
export interface CheckReport {
  readonly verdict: 'deadlock' | 'race' | 'ok';
  readonly complete: boolean;
  /** How many releases were read whole and in part, and the custom kinds that nothing in the input provides. */
  readonly coverage: { releases: number; read: number; partlyRead: number; kindsWithoutProvider: string[] };
  /** The snapshots that it rests on, if any. */
  readonly snapshots?: readonly { file: string; takenAt: string; ageSeconds: number }[];
  readonly deployer: string;
  readonly objects: number;
  readonly findings: readonly Finding[];
  readonly assumed: readonly Note[];
  readonly unread: readonly Note[];
}

export interface ApplyOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  /** Milliseconds, rendering included; ten minutes by default. */
  readonly timeout?: number;
  readonly follow?: boolean;
  readonly adopt?: boolean;
  readonly forceConflicts?: boolean;
  readonly allowEmpty?: boolean;
  readonly allowDelete?: readonly (
    'PersistentVolumeClaim' | 'PersistentVolume' | 'Namespace' | 'CustomResourceDefinition'
  )[];
  /** The Secrets and ConfigMaps whose generated values are to be made anew. */
  readonly rotate?: readonly string[];
  /** A chart starts from the values of the last revision. */
  readonly reuseValues?: boolean;
  readonly skipDryRun?: boolean;
  /** Waits for an object whose status cannot be read, instead of naming it in `unverified`. */
  readonly requireVerified?: boolean;
  /** Allows deleting what has left the input, or what a Patch deletes. Without it, such a run is refused. */
  readonly yes?: boolean;
  /** Stops the run cleanly. */
  readonly signal?: AbortSignal;
  readonly onEvent?: (event: { readonly type: string; readonly object?: Identity; readonly message?: string }) => void;
}

/** What `tideway apply --format json` prints. */
export type ApplyReport =
  | {
      readonly result: 'ready' | 'failed' | 'timeout' | 'interrupted';
      readonly status: string;
      /** It is 0 if the time ran out before the run began. */
      readonly revision: number;
      readonly message?: string;
      /** The chart's notes, once the stack is ready. */
      readonly notes?: string;
      /** The declared values that the run left as they are. An empty path stands for the whole object. */
      readonly unapplied: readonly {
        readonly object: Identity;
        readonly path: readonly (string | number)[];
        readonly field: string;
        readonly reason: string;
      }[];
      /** The objects whose status could not be read, each with the rule to write, as YAML. */
      readonly unverified: readonly { readonly object: Identity; readonly reason: string; readonly rule: string }[];
      readonly resources: readonly {
        readonly object: Identity;
        readonly reconciled: boolean;
        readonly ready?: string;
        readonly deleted: boolean;
        readonly error?: string;
      }[];
    }
  | { readonly result: 'refused'; readonly findings: readonly Pick<Finding, 'phase' | 'kind' | 'chain'>[] };

/** Bad input: what the command line ends with exit code 2 for. */
export declare class InputError extends Error {
  readonly problems: readonly { readonly message: string; readonly file?: string; readonly line?: number }[];
}

/** Reads and renders manifests, with the sources of Applications and Kustomizations. It needs no cluster. */
export declare function load(source: Source): Promise<Loaded>;

/** Finds deadlocks and races. It needs no cluster. */
export declare function check(source: Source, options?: CheckOptions): Promise<CheckReport>;

/** Brings the stack `name` to its manifests, and waits until it is ready. */
export declare function apply(name: string, source: Source, options?: ApplyOptions): Promise<ApplyReport>;
