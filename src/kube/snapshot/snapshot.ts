import { cached, groupBy } from '../../model/collections.ts';
import type { Path } from '../../model/json.ts';
import { splitApiVersion, typeOf, type KubeObject, type Manifest, type Origin } from '../../model/object.ts';
import { parseGroupKind } from '../group-kind.ts';
import { roomOf, type NodeRoom } from '../nodes.ts';
import { place } from '../placement.ts';
import { bodyOf, type ObjectRecord } from './records.ts';

export const SNAPSHOT_FORMAT = 1;

/** What could not be read: the objects of a kind, outside the namespaces in `except`, or the kinds of an API version. */
export interface Unseen {
  readonly kind?: string;
  readonly apiVersion?: string;
  readonly why: string;
  readonly except?: readonly string[];
}

/** The contents of a snapshot file. */
export interface SnapshotData {
  readonly snapshot: typeof SNAPSHOT_FORMAT;
  readonly takenAt: string;
  readonly kubernetes?: string;
  readonly nodes?: number;
  /** Their labels and what they can allocate, if the cluster serves ClusterTopologyBindings. */
  readonly nodeDetails?: readonly ObjectRecord[];
  readonly argocd?: {
    readonly version?: string;
    readonly healthChecks?: readonly string[];
    readonly awaitsSync?: true;
  };
  /** The kinds that each API version serves. */
  readonly kinds: Readonly<Record<string, readonly string[]>>;
  /** By `Kind.group`. Nothing is known of a kind that has no entry. */
  readonly objects: Readonly<Record<string, readonly ObjectRecord[]>>;
  readonly unseen: readonly Unseen[];
}

/** An object that is asked for. A cluster-scoped one answers in any namespace. */
export type Sought = Pick<KubeObject, 'cluster' | 'type' | 'name' | 'home'>;

/** What one cluster had at one time. An answer is `undefined` where it does not know, as for any other destination. */
export class Snapshot {
  readonly #lineOf: (path: Path) => number;
  readonly #apiVersions: Map<string, { apiVersion: string }[]>;
  readonly #byType = new Map<string, Map<string, KubeObject>>();
  readonly #records = new Map<KubeObject, ObjectRecord>();

  constructor(
    readonly data: SnapshotData,
    readonly file: string,
    lineOf: (path: Path) => number = () => 1,
  ) {
    this.#lineOf = lineOf;
    const served = Object.entries(data.kinds).flatMap(([apiVersion, kinds]) =>
      kinds.map((kind) => ({ apiVersion, type: typeOf({ ...splitApiVersion(apiVersion), kind }) })),
    );
    this.#apiVersions = groupBy(served, ({ type }) => type);
  }

  /** What a chart sees in `.Capabilities`. */
  get capabilities(): { kubeVersion?: string; apiVersions: string[] } {
    const apiVersions = Object.entries(this.data.kinds).flatMap(([apiVersion, kinds]) => [
      apiVersion,
      ...kinds.map((kind) => `${apiVersion}/${kind}`),
    ]);
    return { kubeVersion: this.data.kubernetes, apiVersions };
  }

  /** Returns nothing if it has no details of any node. */
  get nodes(): NodeRoom[] | undefined {
    const { nodeDetails = [] } = this.data;
    return nodeDetails.length > 0 ? nodeDetails.map((record) => roomOf(bodyOf(record, 'v1', 'Node'))) : undefined;
  }

  get types(): string[] {
    return Object.keys(this.data.objects);
  }

  versionsOf(type: string): string[] {
    return (this.#apiVersions.get(type) ?? []).map(({ apiVersion }) => splitApiVersion(apiVersion).version);
  }

  /** Whether the kind is served in that version, or with none in any. */
  serves({ cluster, type, version }: Pick<KubeObject, 'cluster' | 'type'> & { version?: string }): boolean | undefined {
    if (cluster !== undefined) return undefined;
    if (this.versionsOf(type).some((served) => served === (version ?? served))) return true;
    const { group } = parseGroupKind(type);
    const isSilent = ({ apiVersion }: Unseen): boolean => !!apiVersion && splitApiVersion(apiVersion).group === group;
    return this.data.unseen.some(isSilent) ? undefined : false;
  }

  find({ cluster, type, name, home }: Sought): KubeObject | undefined {
    const objects = cluster === undefined ? this.#objectsOf(type) : undefined;
    return objects?.get(`${home}/${name}`) ?? objects?.get(`/${name}`);
  }

  has(sought: Sought): boolean | undefined {
    if (this.find(sought)) return true;
    const isServed = this.serves({ cluster: sought.cluster, type: sought.type });
    if (!isServed) return isServed;
    return this.sees(sought.type, sought.home) ? false : undefined;
  }

  /** Whether it lists every object of a type in that namespace. */
  sees(type: string, namespace: string): boolean {
    const hides = ({ kind, except = [] }: Unseen): boolean => kind === type && !except.includes(namespace);
    return Object.hasOwn(this.data.objects, type) && !this.data.unseen.some(hides);
  }

  ofType(type: string): KubeObject[] {
    return [...this.#objectsOf(type).values()];
  }

  /** Returns nothing for an object that is not one of the snapshot's. */
  recordOf(object: KubeObject): ObjectRecord | undefined {
    return this.#records.get(object);
  }

  /** Returns the owners of an object as they can be looked up. */
  ownersOf(object: KubeObject): Sought[] {
    return (this.recordOf(object)?.owners ?? []).map((owner) => {
      const [type = '', name = ''] = owner.split('/');
      return { type, name, home: object.home };
    });
  }

  #objectsOf(type: string): Map<string, KubeObject> {
    return cached(this.#byType, type, () => {
      const records = Object.hasOwn(this.data.objects, type) ? this.data.objects[type]! : [];
      const objects = records.map((record, index) => this.#objectOf(type, record, index));
      return new Map(objects.map((object) => [`${object.namespace}/${object.name}`, object]));
    });
  }

  #objectOf(type: string, record: ObjectRecord, index: number): KubeObject {
    const { group, kind } = parseGroupKind(type);
    const apiVersion = this.#apiVersions.get(type)?.[0]?.apiVersion ?? `${group}/v1`;
    const { name, namespace = '', labels = {}, annotations = {} } = record;
    const lineOf = (): number => this.#lineOf(['objects', type, index]);
    // To find a line takes a pass over the file, so it is left until one is printed.
    const origin: Origin = {
      file: this.file,
      get line(): number {
        return lineOf();
      },
    };
    const body = bodyOf(record, apiVersion, kind);
    const { version } = splitApiVersion(apiVersion);
    const manifest: Manifest = { group, version, kind, name, namespace, labels, annotations, body, origin };
    const object = place(manifest, { namespace }, () => namespace !== '');
    this.#records.set(object, record);
    return object;
  }
}

/** Such as `Secret (forbidden outside shop)`. */
export function describeUnseen({ kind, apiVersion, why, except = [] }: Unseen): string {
  return `${kind ?? apiVersion} (${why.replace('-', ' ')}${except.length > 0 ? ` outside ${except.join(', ')}` : ''})`;
}
