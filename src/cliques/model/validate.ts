import { listAt, textAt, valueAt, type JsonObject, type Path } from '../../model/json.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { isCliqueSet, KAI_QUEUE, OUR_GROUP } from './labels.ts';
import {
  gangSchedulerOf,
  queuesOf,
  TEMPLATE_PATH,
  templateOf,
  type CliqueTemplate,
  type SetTemplate,
} from './template.ts';
import { orderFaults, parentPath, type CliqueFault } from './validate-order.ts';

export function cliqueOrderProblems(object: KubeObject): Problem[] {
  return isCliqueSet(object) ? toProblems(object, orderFaults(object.body)) : [];
}

/** Validates all but the start-up order. Grove's sets are skipped, since Grove enforces its own rules. */
export function fieldProblems(object: KubeObject): Problem[] {
  return isCliqueSet(object) && object.group === OUR_GROUP ? toProblems(object, fieldFaults(object.body)) : [];
}

function toProblems(object: KubeObject, faults: readonly CliqueFault[]): Problem[] {
  return faults.map(({ path, message }) => problemAt(originOf({ object, path }), `${nameOf(object)}: ${message}`));
}

/** Leaves room for three indices in a hostname of 63 characters. */
export const LONGEST_NAMES = 45;
export const MOST_CLIQUES = 64;
const MOST_PODS = 100_000;
export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

/** Grove's fields that Tideway does not implement. `entry` is a clique or a scaling group. */
export const UNSUPPORTED = {
  template: ['topologyConstraint', 'resourceSharing', 'resourceClaimTemplates'],
  entry: ['topologyConstraint', 'resourceSharing'],
} as const;

/** Lists why a Tideway PodCliqueSet cannot run. The CRD's schema already rejects most of these. */
export function cliqueSetFaults(set: JsonObject): CliqueFault[] {
  return [...orderFaults(set), ...fieldFaults(set)];
}

function fieldFaults(set: JsonObject): CliqueFault[] {
  const template = templateOf(set);
  const { cliques, groups } = template;
  if (cliques.length === 0 || Math.max(cliques.length, groups.length) > MOST_CLIQUES)
    return [{ path: [...TEMPLATE_PATH, 'cliques'], message: `a set has 1 to ${MOST_CLIQUES} cliques` }];
  return [
    ...unsupportedFields(set).map((path) => ({ path, message: `${path.at(-1)} is not supported` })),
    ...nameFaults(template),
    ...duplicateFaults(template),
    ...sizeFaults(template),
    ...cliques.flatMap((clique) => [...podFaults(clique)]),
    ...schedulerFaults(set, template),
  ];
}

export function unsupportedFields(set: JsonObject): Path[] {
  const { cliques, groups } = templateOf(set);
  return [
    ...UNSUPPORTED.template.map((field) => [...TEMPLATE_PATH, field]),
    ...[...cliques, ...groups].flatMap(({ path }) => UNSUPPORTED.entry.map((field) => [...path, field])),
  ].filter((path) => (valueAt(set, ...path) ?? undefined) !== undefined);
}

function* nameFaults({ name: setName, cliques, groups }: SetTemplate): Iterable<CliqueFault> {
  if (!DNS_LABEL.test(setName) || /^\d/.test(setName))
    yield { path: ['metadata', 'name'], message: 'the name must be a DNS label that starts with a letter' };
  const misnamed = [...cliques, ...groups].filter(({ name }) => !DNS_LABEL.test(name));
  for (const { name, path } of misnamed)
    yield { path: [...path, 'name'], message: `"${name}" is part of a hostname, so it must be a DNS label` };
  if (misnamed.length > 0) return;

  for (const clique of cliques) {
    const path = [...clique.path, 'name'];
    const names = [setName, clique.group?.name ?? [], clique.name].flat();
    if (names.join('').length > LONGEST_NAMES)
      yield { path, message: `the names ${names.join(', ')} have more than ${LONGEST_NAMES} characters together` };
    const stem = clique.group ? `${clique.group.name}-0-${clique.name}` : clique.name;
    const clashing = cliques.find(
      ({ name, group }) => name !== clique.name && group && new RegExp(`^${group.name}-\\d+-${name}$`).test(stem),
    );
    if (clashing)
      yield { path, message: `cliques ${clique.name} and ${clashing.name} would have PodCliques of one name` };
    if (clique.autoscaling && groups.some(({ name, autoscaling }) => autoscaling && name === clique.name))
      yield { path, message: `clique and group ${clique.name} would have autoscalers of one name` };
  }
}

function duplicateFaults({ cliques, groups }: SetTemplate): CliqueFault[] {
  return [
    ...duplicates(
      cliques.map(({ name, path }) => [name, [...path, 'name']]),
      (name) => `two cliques are named ${name}`,
    ),
    ...duplicates(
      cliques.map(({ roleName, path }) => [roleName, [...path, 'spec', 'roleName']]),
      (name) => `two cliques have the role "${name}"`,
    ),
    ...duplicates(
      groups.map(({ name, path }) => [name, [...path, 'name']]),
      (name) => `two groups are named ${name}`,
    ),
    ...duplicates(
      groups.flatMap(({ cliqueNames, path }) =>
        cliqueNames.map((name, i): NameAndPath => [name, [...path, 'cliqueNames', i]]),
      ),
      (name) => `clique ${name} is in a scaling group already`,
    ),
    ...cliques.flatMap((clique) =>
      duplicates(
        clique.parents.map((name, i) => [name, parentPath(clique, i)]),
        (name) => `clique ${clique.name} names ${name} twice`,
      ),
    ),
  ];
}

type NameAndPath = readonly [name: string, path: Path];

function duplicates(entries: readonly NameAndPath[], describe: (name: string) => string): CliqueFault[] {
  const seen = new Set<string>();
  return entries
    .filter(([name]) => seen.has(name) || !seen.add(name))
    .map(([name, path]) => ({ path, message: describe(name) }));
}

function* sizeFaults({ replicas, cliques, groups, terminationDelay }: SetTemplate): Iterable<CliqueFault> {
  if (terminationDelay <= 0)
    yield { path: [...TEMPLATE_PATH, 'terminationDelay'], message: 'write a duration above zero, such as 90s or 4h' };
  const pods = replicas * cliques.reduce((sum, clique) => sum + clique.replicas * (clique.group?.replicas ?? 1), 0);
  if (pods > MOST_PODS) yield { path: ['spec', 'replicas'], message: `${pods} pods are more than ${MOST_PODS}` };
  const entries = [
    ...cliques.map((clique) => [clique, [...clique.path, 'spec'], 'autoScalingConfig'] as const),
    ...groups.map((group) => [group, group.path, 'scaleConfig'] as const),
  ];
  for (const [{ minAvailable, replicas, autoscaling }, spec, config] of entries) {
    if (minAvailable < 1) yield { path: [...spec, 'minAvailable'], message: 'minAvailable must be at least 1' };
    if (autoscaling && autoscaling.maxReplicas < Math.max(replicas, autoscaling.minReplicas))
      yield {
        path: [...spec, config, 'maxReplicas'],
        message: 'maxReplicas must be at least replicas and minReplicas',
      };
  }
  for (const { name, path, group, autoscaling } of cliques) {
    if (group && autoscaling)
      yield { path: [...path, 'spec', 'autoScalingConfig'], message: `clique ${name} scales with group ${group.name}` };
  }
}

function* podFaults({ path, podSpec }: CliqueTemplate): Iterable<CliqueFault> {
  const at = [...path, 'spec', 'podSpec'];
  if (textAt(podSpec, 'nodeName')) yield { path: [...at, 'nodeName'], message: 'a gang is placed by the scheduler' };
  if (listAt(podSpec, 'topologySpreadConstraints').length > 0)
    yield { path: [...at, 'topologySpreadConstraints'], message: 'topologySpreadConstraints is not supported' };
  for (const field of ['initContainers', 'containers']) {
    for (const [index, container] of listAt(podSpec, field).entries()) {
      yield* duplicates(
        listAt(container, 'env').map((entry, i) => [textAt(entry, 'name') ?? '', [...at, field, index, 'env', i]]),
        (name) => `the variable ${name} is set twice`,
      );
    }
  }
}

function* schedulerFaults(set: JsonObject, template: SetTemplate): Iterable<CliqueFault> {
  const nameOf = ({ podSpec }: CliqueTemplate): string => textAt(podSpec, 'schedulerName') || 'default-scheduler';
  const first = template.cliques[0]!;
  const other = template.cliques.find((clique) => nameOf(clique) !== nameOf(first));
  if (other) {
    const message = `a gang has one scheduler, but ${first.name} names ${nameOf(first)} and ${other.name} ${nameOf(other)}`;
    yield { path: [...other.path, 'spec', 'podSpec', 'schedulerName'], message };
    return;
  }
  const queues = queuesOf(set);
  if (queues.length > 1) yield { path: ['metadata'], message: `a gang has one queue, not ${queues.join(' and ')}` };
  if (queues.length === 0 && gangSchedulerOf(template) === 'kai-scheduler')
    yield { path: ['metadata', 'labels'], message: `kai-scheduler needs the label ${KAI_QUEUE}` };
}
