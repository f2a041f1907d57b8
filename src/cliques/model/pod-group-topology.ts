// A gang's topology constraints in the words of each scheduler that reads them.
import { listAt, textAt, type JsonObject } from '../../model/json.ts';
import { scopesIn, type PackScope } from './pack-scopes.ts';
import type { GangScheduler } from './template.ts';
import type { Topology } from './topology.ts';

export const KAI = 'kai-scheduler';

/** Returns the name of KAI's Topology if a binding refers to one that someone else keeps. */
export function kaiReferenceOf(binding: JsonObject | undefined): string | undefined {
  const entry = listAt(binding, 'spec', 'schedulerTopologyBindings').find(
    (one) => textAt(one, 'schedulerName') === KAI,
  );
  return textAt(entry, 'topologyReference');
}

const quorumOf = ({ cliques }: PackScope): number => cliques.reduce((sum, clique) => sum + clique.minAvailable, 0);

/** Returns the fields of a PodGroup's spec that say which pods it has, and where they go. */
export function podGroupMembers(scheduler: GangScheduler, gang: PackScope, topology?: Topology): JsonObject {
  const name = kaiReferenceOf(topology?.binding) ?? topology?.name;
  return { minMember: quorumOf(gang), ...(scheduler === 'volcano' ? forVolcano(gang) : forKai(gang, name)) };
}

function forKai(gang: PackScope, topology: string | undefined): JsonObject {
  const constraintOf = ({ required, preferred }: PackScope): JsonObject | undefined =>
    (required ?? preferred) && {
      topology,
      requiredTopologyLevel: required?.key,
      preferredTopologyLevel: preferred?.key,
    };
  const subGroupsOf = (scope: PackScope, parent?: string): JsonObject[] => {
    const { name, children } = scope;
    const quorum = children.length > 0 ? { minSubGroup: children.length } : { minMember: quorumOf(scope) };
    const own = { name, ...quorum, parent, topologyConstraint: constraintOf(scope) };
    return [own, ...children.flatMap((child) => subGroupsOf(child, name))];
  };
  return { subGroups: gang.children.flatMap((child) => subGroupsOf(child)), topologyConstraint: constraintOf(gang) };
}

/** Volcano names a tier after the node label that it was discovered from. Its soft mode takes the lowest tier it can. */
function forVolcano(gang: PackScope): JsonObject {
  const networkTopologyOf = ({ required, preferred }: PackScope): JsonObject | undefined =>
    required ? { mode: 'hard', highestTierName: required.key } : preferred && { mode: 'soft' };
  const subGroupPolicy = gang.children.map((scope) => ({
    name: scope.name,
    subGroupSize: quorumOf(scope),
    minSubGroups: 1,
    labelSelector: { matchLabels: scope.labels },
    matchLabelKeys: Object.keys(scope.labels),
    networkTopology: networkTopologyOf(scope),
  }));
  return { subGroupPolicy, networkTopology: networkTopologyOf(gang) };
}

/** The parts of a PodGang that carry constraints. Each is absent where there is none. */
interface PodGangTopology {
  /** For the annotation `grove.io/topology-name`. */
  readonly topologyName?: string;
  /** `topologyConstraint` and `topologyConstraintGroupConfigs`. */
  readonly spec: JsonObject;
  /** The `topologyConstraint` of each entry of `podgroups`, by its name. */
  readonly podGroups: ReadonlyMap<string, JsonObject | undefined>;
}

export function podGangTopology(gang: PackScope, topology?: Topology): PodGangTopology {
  const constraintOf = ({ required, preferred }: PackScope): JsonObject | undefined =>
    (required ?? preferred) && { packConstraint: { required: required?.key, preferred: preferred?.key } };
  const configs = gang.children
    .filter(({ children }) => children.length > 0)
    .map((scope) => ({
      name: scope.name,
      podGroupNames: scope.children.map(({ name }) => name),
      topologyConstraint: constraintOf(scope),
    }));
  const cliques = scopesIn(gang).filter(({ children }) => children.length === 0);
  return {
    topologyName: scopesIn(gang).some(constraintOf) ? topology?.name : undefined,
    spec: {
      topologyConstraint: constraintOf(gang),
      topologyConstraintGroupConfigs: configs.length > 0 ? configs : undefined,
    },
    podGroups: new Map(cliques.map((scope) => [scope.name, constraintOf(scope)])),
  };
}
