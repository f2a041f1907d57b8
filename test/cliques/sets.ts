// PodCliqueSets for tests, in the shapes of Grove's end-to-end workloads.

export function clique(name: string, replicas: number, spec: object = {}, podSpec: object = {}) {
  const containers = [{ name: 'main', image: 'app:1' }];
  return { name, spec: { roleName: name, replicas, podSpec: { containers, ...podSpec }, ...spec } };
}

export function set(cliques: object[], template: object = {}, spec: object = {}): any {
  return {
    apiVersion: 'tideway.dev/v1alpha1',
    kind: 'PodCliqueSet',
    metadata: { name: 'p' },
    spec: { replicas: 1, template: { cliques, ...template }, ...spec },
  };
}

export const IN_ORDER = { cliqueStartupType: 'CliqueStartupTypeInOrder' };
export const EXPLICIT = { cliqueStartupType: 'CliqueStartupTypeExplicit' };

/** Ten pods: `a` twice, and two replicas of group `x`, each of one `b` and three `c`. */
export function workload(number: 1 | 2 | 3 | 4 | 5 | 6, template: object = {}, spec: object = {}) {
  const quorum = (full: number) => ({ minAvailable: number % 2 === 1 ? full : 1 });
  const [b, c] = { 5: ['c', 'a'], 6: ['a', 'b'] }[number as number] ?? [];
  const cliques = [
    clique('a', 2, quorum(2)),
    clique('b', 1, { ...quorum(1), startsAfter: b && [b] }),
    clique('c', 3, { ...quorum(3), startsAfter: c && [c] }),
  ];
  const podCliqueScalingGroups = [{ name: 'x', cliqueNames: ['b', 'c'], replicas: 2, ...quorum(2) }];
  const order = number > 4 ? EXPLICIT : number > 2 ? IN_ORDER : {};
  return set(cliques, { podCliqueScalingGroups, ...order, ...template }, spec);
}
