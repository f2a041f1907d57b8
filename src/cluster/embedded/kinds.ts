import { BUILT_IN_TYPES } from '../../kube/built-in-types.ts';
import { kindDefinedBy } from '../../kube/crd.ts';
import { pushTo } from '../../model/collections.ts';
import { listAt, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import type { ResourceType } from '../port.ts';

/** Where a kind keeps the counts that its scale subresource shows. */
export interface ScalePaths {
  readonly spec: readonly string[];
  readonly status: readonly string[];
}

export interface Served {
  readonly type: ResourceType;
  readonly hasStatus: boolean;
  readonly scale?: ScalePaths;
  /** The name of the CRD that defines it. */
  readonly definition?: string;
}

const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];
const REPLICAS: ScalePaths = { spec: ['spec', 'replicas'], status: ['status', 'replicas'] };
export const SCALABLE = new Set(['Deployment.apps', 'StatefulSet.apps', 'ReplicaSet.apps', 'ReplicationController']);
const WITHOUT_STATUS =
  /^(ConfigMap|Secret|ServiceAccount|Lease\.coordination\.k8s\.io|\w+\.rbac\.authorization\.k8s\.io)$/;

export class Kinds {
  /** The preferred version comes first. */
  private readonly versions = new Map<string, Served[]>();

  constructor() {
    for (const { group, version, kind, plural, namespaced } of BUILT_IN_TYPES) {
      const name = typeOf({ group, kind });
      const type = { group, version, kind, plural, namespaced, verbs: VERBS };
      this.add({ type, hasStatus: !WITHOUT_STATUS.test(name), scale: SCALABLE.has(name) ? REPLICAS : undefined });
    }
  }

  find(kind: { group: string; kind: string; version?: string }): Served | undefined {
    return this.versions.get(typeOf(kind))?.find(({ type }) => !kind.version || type.version === kind.version);
  }

  /** A kind exists for as long as its CRD does, even if that serves no version. */
  exists(kind: { group: string; kind: string }): boolean {
    return this.versions.has(typeOf(kind));
  }

  preferred(): ResourceType[] {
    return [...this.versions.values()].flatMap(([first]) => (first ? [first.type] : []));
  }

  /** Nothing says which subresources such a kind has, so it gets both. */
  define(type: ResourceType): void {
    if (!this.find(type)) this.add({ type, hasStatus: true, scale: REPLICAS });
  }

  serve(crd: JsonObject): void {
    const { group, kind } = kindDefinedBy(crd);
    const plural = textAt(crd, 'spec', 'names', 'plural') ?? '';
    const namespaced = textAt(crd, 'spec', 'scope') !== 'Cluster';
    const served = listAt(crd, 'spec', 'versions')
      .filter((version) => valueAt(version, 'served') === true)
      .map((version): Served => {
        const scale = valueAt(version, 'subresources', 'scale');
        const pathAt = (field: string): string[] => (textAt(scale, field) ?? '').split('.').slice(1);
        return {
          type: { group, version: textAt(version, 'name') ?? '', kind, plural, namespaced, verbs: VERBS },
          hasStatus: valueAt(version, 'subresources', 'status') !== undefined,
          scale: scale ? { spec: pathAt('specReplicasPath'), status: pathAt('statusReplicasPath') } : undefined,
          definition: textAt(crd, 'metadata', 'name'),
        };
      });
    served.sort((a, b) => priorityOf(b.type.version) - priorityOf(a.type.version));
    this.versions.set(typeOf({ group, kind }), served);
  }

  withdraw(type: string): void {
    this.versions.delete(type);
  }

  private add(served: Served): void {
    pushTo(this.versions, typeOf(served.type), served);
  }
}

/** Kubernetes prefers stable to beta to alpha, and then the higher number. */
function priorityOf(version: string): number {
  const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  if (major === undefined) return 0;
  return (stage === 'alpha' ? 1 : stage === 'beta' ? 2 : 3) * 1e12 + Number(major) * 1e6 + Number(minor);
}
