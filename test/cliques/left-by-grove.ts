// Writes what Grove's operator leaves of a set, as its source describes it. It shares no code with the controller.
import { createHash } from 'node:crypto';
import type { Cluster } from '../../src/cluster/port.ts';
import { knownType } from '../../src/controller-runtime/resource-types.ts';

export const GROVE = 'grove.io/v1alpha1';
export const GANGS = 'scheduler.grove.io/v1alpha1';

const groveHash = (value: unknown) => `g${createHash('md5').update(JSON.stringify(value)).digest('hex').slice(0, 18)}`;
const upTo = (count: number) => [...Array(count).keys()];
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true },
];

/** The set as Grove's webhook and schema store it. */
function defaulted({ spec, ...set }) {
  const cliques = spec.template.cliques.map(({ spec: { podSpec, ...own }, ...clique }) => {
    const containers = podSpec.containers.map((container) => ({
      resources: {},
      ...container,
      ports: container.ports?.map((port) => ({ protocol: 'TCP', ...port })),
    }));
    const filled = { restartPolicy: 'Always', terminationGracePeriodSeconds: 30, ...podSpec, containers };
    return { ...clique, spec: { ...own, minAvailable: own.minAvailable ?? own.replicas, podSpec: filled } };
  });
  return JSON.parse(JSON.stringify({ ...set, spec: { ...spec, template: { ...spec.template, cliques } } }));
}

/**
 * Applies a set, whose start-up type must be Explicit or AnyOrder, as `manager`, and makes all its parts as Grove.
 * `isReleased` says which PodCliques' pods have lost their scheduling gate. Returns the pods.
 */
export async function leaveAsGrove(
  cluster: Cluster,
  namespace: string,
  manifest,
  { manager = 'test', isReleased = () => true }: { manager?: string; isReleased?: (clique: string) => boolean } = {},
): Promise<any[]> {
  const asGrove = { manager: 'grove-operator' };
  const addressOf = ({ apiVersion, kind, metadata }) => ({
    type: knownType(apiVersion, kind),
    namespace,
    name: metadata.name,
  });
  const report = (object, status) =>
    cluster.patch(addressOf(object), { status }, { ...asGrove, subresource: 'status' });
  const set: any = await cluster.apply(addressOf(manifest), defaulted(manifest), { manager });
  await cluster.patch(addressOf(set), { metadata: { finalizers: ['grove.io/podcliqueset.grove.io'] } }, asGrove);
  const { cliques, podCliqueScalingGroups: groups = [] } = set.spec.template;
  const revision = groveHash(cliques);
  const common = { 'app.kubernetes.io/managed-by': 'grove-operator', 'app.kubernetes.io/part-of': set.metadata.name };

  function make(apiVersion: string, kind: string, name: string, owner, labels: object, spec, more = {}): Promise<any> {
    const finalizers = apiVersion === GROVE ? [`grove.io/${kind.toLowerCase()}.grove.io`] : undefined;
    const metadata = { name, labels: { ...labels, ...common }, ownerReferences: ownedBy(owner), finalizers, ...more };
    const body = JSON.parse(JSON.stringify({ apiVersion, kind, metadata, spec }));
    return cluster.create(addressOf(body), body, asGrove);
  }
  const named = (name: string, component: string) => ({
    'app.kubernetes.io/name': name,
    'app.kubernetes.io/component': component,
  });

  const pods: any[] = [];
  for (const index of upTo(set.spec.replicas)) {
    const replica = `${set.metadata.name}-${index}`;
    const inReplica = { 'grove.io/podcliqueset-replica-index': String(index) };
    const groupOf = (name: string) => groups.find(({ cliqueNames }) => cliqueNames.includes(name));
    const gangs: Record<string, object[]> = {};

    async function makeClique({ name: own, labels: given, annotations, spec }, owner, copy?: number) {
      const group = groupOf(own);
      const name = group ? `${replica}-${group.name}-${copy}-${own}` : `${replica}-${own}`;
      const isScaled = group && copy! >= group.minAvailable;
      const gang = isScaled ? `${replica}-${group.name}-${copy! - group.minAvailable}` : replica;
      // A scaled gang waits for nothing outside its group.
      const startsAfter = (spec.startsAfter ?? []).flatMap((parent: string) => {
        const home = groupOf(parent);
        if (isScaled) return home === group ? `${replica}-${group.name}-${copy}-${parent}` : [];
        return home
          ? upTo(home.minAvailable).map((j) => `${replica}-${home.name}-${j}-${parent}`)
          : `${replica}-${parent}`;
      });
      const hash = groveHash([given, annotations, spec.podSpec]);
      const labels = {
        ...{ ...given, ...inReplica, ...named(name, group ? 'pcsg-podclique' : 'pcs-podclique') },
        ...{ 'grove.io/podgang': gang, 'grove.io/pod-template-hash': hash },
        'grove.io/podcliquescalinggroup': group && owner.metadata.name,
        'grove.io/podcliquescalinggroup-replica-index': group && String(copy),
        'grove.io/base-podgang': isScaled ? replica : undefined,
      };
      const added = group ? [{ name: 'GROVE_PCSG_NAME', value: owner.metadata.name }] : [];
      const containers = spec.podSpec.containers.map((one) => ({ ...one, env: [...added, ...(one.env ?? [])] }));
      const podSpec = group ? { ...spec.podSpec, containers } : spec.podSpec;
      const waits = startsAfter.length > 0;
      const full = { ...spec, podSpec, startsAfter: waits ? startsAfter : undefined };
      const clique = await make(GROVE, 'PodClique', name, owner, labels, full, { annotations });
      await report(clique, { currentPodTemplateHash: hash, currentPodCliqueSetGenerationHash: revision });
      const podReferences = upTo(spec.replicas).map((n) => ({ namespace, name: `${name}-grove${n}` }));
      for (const [n, reference] of podReferences.entries()) {
        const identity = { 'grove.io/podclique': name, 'grove.io/podclique-pod-index': String(n) };
        const placed = {
          ...{ ...podSpec, hostname: `${name}-${n}`, subdomain: replica },
          initContainers: waits ? [{ name: 'grove-initc', image: 'grove-initc:1' }] : undefined,
          schedulingGates: isReleased(name) ? undefined : [{ name: 'grove.io/podgang-pending-creation' }],
        };
        pods.push(await make('v1', 'Pod', reference.name, clique, { ...labels, ...identity }, placed, { annotations }));
      }
      (gangs[gang] ??= []).push({ name, minReplicas: spec.minAvailable, podReferences });
      if (!spec.autoScalingConfig) return;
      const autoscaler = { ...spec.autoScalingConfig, scaleTargetRef: { apiVersion: GROVE, kind: 'PodClique', name } };
      await make('autoscaling/v2', 'HorizontalPodAutoscaler', name, set, named(name, 'pcs-hpa'), autoscaler);
    }

    const service = { clusterIP: 'None', selector: { ...common, ...inReplica }, publishNotReadyAddresses: true };
    await make('v1', 'Service', replica, set, { ...inReplica, ...named(replica, 'pcs-headless-service') }, service);
    for (const clique of cliques.filter(({ name }) => !groupOf(name))) await makeClique(clique, set);
    for (const { name: own, replicas, minAvailable, cliqueNames } of groups) {
      const name = `${replica}-${own}`;
      const labels = { ...inReplica, ...named(name, 'pcs-podcliquescalinggroup') };
      const group = await make(GROVE, 'PodCliqueScalingGroup', name, set, labels, {
        replicas,
        minAvailable,
        cliqueNames,
      });
      for (const copy of upTo(replicas))
        for (const clique of cliques.filter(({ name }) => cliqueNames.includes(name)))
          await makeClique(clique, group, copy);
    }
    for (const [name, podgroups] of Object.entries(gangs))
      await make(GANGS, 'PodGang', name, set, { 'app.kubernetes.io/component': 'podgang' }, { podgroups });
  }
  await report(set, { observedGeneration: set.metadata.generation, currentGenerationHash: revision });
  return pods;
}
