// Bindings, constraints and nodes for the tests of topology.
import { clique, set } from './sets.ts';

export const KEYS = { zone: 'topology.kubernetes.io/zone', rack: 'example.com/rack', host: 'kubernetes.io/hostname' };
export const GPU = 'example.com/gpu';

export function binding(name = 'dc', keys: Record<string, string> = KEYS, spec: object = {}) {
  const levels = Object.entries(keys).map(([domain, key]) => ({ domain, key }));
  return {
    apiVersion: 'tideway.dev/v1alpha1',
    kind: 'ClusterTopologyBinding',
    metadata: { name },
    spec: { levels, ...spec },
  };
}

export const packed = (required?: string, topologyName?: string, preferred?: string) => ({
  topologyConstraint: { topologyName, pack: { required, preferred } },
});

export const withGpus = (count: number) => ({
  containers: [{ name: 'main', image: 'app:1', resources: { limits: { [GPU]: count } } }],
});

/** A name such as `a1x` is host x of rack 1 in zone a. */
export function node(name: string, gpus: number, pool = 'n') {
  const labels = { pool, [KEYS.zone]: name[0], [KEYS.rack]: name.slice(0, 2), [KEYS.host]: `${pool}-${name}` };
  const capacity = { cpu: '8', memory: '8Gi', pods: '20', [GPU]: String(gpus) };
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: `${pool}-${name}`, labels },
    status: { capacity, allocatable: capacity },
  };
}

/** In one zone: `a`, and two replicas of group `x`. Each of those has a rack, and a host each for `b` and `c`. */
export function hierarchy(topologyName = 'dc', podSpec: object = {}, spec: object = {}) {
  const worker = (name: string) => ({ ...clique(name, 2, {}, { ...withGpus(1), ...podSpec }), ...packed('host') });
  const group = { name: 'x', cliqueNames: ['b', 'c'], replicas: 2, minAvailable: 2 };
  const podCliqueScalingGroups = [{ ...group, topologyConstraint: { packDomain: 'rack' } }];
  const cliques = [clique('a', 1, {}, podSpec), worker('b'), worker('c')];
  return set(cliques, { ...packed('zone', topologyName), podCliqueScalingGroups }, spec);
}
