import type { Informer } from '../../cluster/informer.ts';
import type { DesiredCondition } from '../../controller-runtime/object-writes.ts';
import { clusterType } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { fieldName } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { roomOf } from '../../kube/nodes.ts';
import { recordAt, textAt } from '../../model/json.ts';
import type { CliqueApi } from '../model/labels.ts';
import { domainWait } from '../model/packing.ts';
import { isReplicaAvailable, type Replica } from '../model/replica.ts';
import { gangSchedulerOf, templateOf } from '../model/template.ts';
import { BINDING, topologyFaults, topologyOf, type Topology } from '../model/topology.ts';
import { INVALID } from '../model/validate.ts';

const UNAVAILABLE = 'TopologyLevelsUnavailable';

export type NotReady = Pick<DesiredCondition, 'reason' | 'message'>;

export interface TopologyStatus {
  readonly conditions: readonly DesiredCondition[];
  /** Set if a replica is unavailable for want of a domain. */
  readonly lack?: NotReady;
}

/** The bindings of one API, and the nodes. */
export class Topologies {
  readonly #runtime: Runtime;
  #nodes: Informer | undefined;

  private constructor(
    runtime: Runtime,
    readonly bindings: Informer,
  ) {
    this.#runtime = runtime;
  }

  static async fill(runtime: Runtime, api: CliqueApi): Promise<Topologies> {
    // An installation whose image alone was upgraded lacks this CRD, and its sets have no constraints.
    return new Topologies(runtime, await runtime.watchOptional(clusterType(api.apiVersion, BINDING)));
  }

  of(set: LiveObject): Topology | undefined {
    return topologyOf(set, (name) => this.bindings.get('', name));
  }

  /** Nodes are watched from first use, since most clusters have no constraints. Most of a Node is not kept. */
  async watchNodes(): Promise<Informer> {
    const trim = (node: LiveObject): LiveObject => ({
      ...node,
      metadata: { ...node.metadata, annotations: undefined },
      status: { allocatable: recordAt(node, 'status', 'allocatable') },
    });
    return (this.#nodes = await this.#runtime.watch(clusterType('v1', 'Node'), undefined, trim));
  }

  /** Returns why a new set may not start. As in Grove, one that has started goes on without the levels that it lacks. */
  refusalOf(set: LiveObject): NotReady | undefined {
    const topology = this.of(set);
    if (!topology || textAt(set, 'status', 'currentGenerationHash')) return undefined;
    const { status, reason, message } = availability(set, topology);
    if (status !== 'False' && topology.name !== undefined) return { reason, message };
    const faults = [...topologyFaults(set, topology)].map(({ path, message }) => `${fieldName(path)}: ${message}`);
    return faults.length > 0 ? { reason: INVALID, message: faults.join('; ') } : undefined;
  }

  statusOf(set: LiveObject, replicas: readonly Replica[]): TopologyStatus {
    const topology = this.of(set);
    if (!topology) return { conditions: [] };
    const conditions = [availability(set, topology), enforcement(set)];
    return { conditions, lack: this.#domainLack(replicas, topology) };
  }

  #domainLack(replicas: readonly Replica[], topology: Topology): NotReady | undefined {
    const replica = replicas.find((one) => !isReplicaAvailable(one));
    const wait = replica && this.#nodes && domainWait(replica, topology, [...this.#nodes.all()].map(roomOf));
    return wait && { reason: 'NoDomainFits', message: wait.message };
  }
}

/** Grove's condition, with its reasons. */
function availability(set: LiveObject, topology: Topology): DesiredCondition {
  const { name, binding } = topology;
  const is = (status: DesiredCondition['status'], reason: string, message: string): DesiredCondition => ({
    type: UNAVAILABLE,
    status,
    reason,
    message,
  });
  if (name === undefined) return is('Unknown', 'TopologyNameMissing', 'no constraint has a topologyName');
  if (!binding) return is('Unknown', 'ClusterTopologyNotFound', `${BINDING} ${name} does not exist`);
  const missing = [...topologyFaults(set, topology)].filter(({ kind }) => kind === 'no-level');
  return missing.length > 0
    ? is('True', 'ClusterTopologyLevelsUnavailable', missing[0]!.message)
    : is('False', 'AllClusterTopologyLevelsAvailable', `${BINDING} ${name} has every level that the set names`);
}

function enforcement(set: LiveObject): DesiredCondition {
  const scheduler = gangSchedulerOf(templateOf(set));
  const message = scheduler
    ? `the constraints are passed to ${scheduler} in each PodGroup`
    : 'the constraints are expressed as affinity, which packs pods but reserves nothing: a gang may be placed in part';
  return { type: 'TopologyConstrained', status: 'True', reason: scheduler ? 'PodGroup' : 'PodAffinity', message };
}
