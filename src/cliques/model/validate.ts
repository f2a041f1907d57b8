import { listAt, textAt, type JsonObject } from '../../model/json.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import type { CliqueFault } from './fault.ts';
import { DNS_LABEL, GROVE_GROUP, isCliqueSet, KAI_QUEUE, OUR_GROUP } from './labels.ts';
import { membersOf, orderFaults, parentsOf, quorumPath } from './order-faults.ts';
import {
  gangSchedulerOf,
  podsPerReplica,
  queuesOf,
  schedulerOf,
  TEMPLATE_PATH,
  templateOf,
  type CliqueTemplate,
  type SetTemplate,
} from './template.ts';
import { BINDING, bindingFaults, constraintFaults } from './topology.ts';
import { deviceFaults } from './validate-devices.ts';

/** The reason in the Ready condition of a set that fails validation. */
export const INVALID = 'Invalid';

export function cliqueOrderProblems(object: KubeObject): Problem[] {
  return isCliqueSet(object) ? toProblems(object, orderFaults(object.body)) : [];
}

/** Validates all but the start-up order. Of a set that Grove may run, only what Grove refuses too is validated. */
export function fieldProblems(object: KubeObject): Problem[] {
  if (object.group === GROVE_GROUP && isCliqueSet(object)) {
    const template = templateOf(object.body);
    return toProblems(object, [...duplicateFaults(template), ...sizeFaults(template)]);
  }
  if (object.group !== OUR_GROUP) return [];
  if (object.kind === BINDING) return toProblems(object, [...bindingFaults(object.body)]);
  return isCliqueSet(object) ? toProblems(object, fieldFaults(object.body)) : [];
}

function toProblems(object: KubeObject, faults: readonly CliqueFault[]): Problem[] {
  return faults.map(({ path, message }) => problemAt(originOf({ object, path }), `${nameOf(object)}: ${message}`));
}

/** Leaves room for three indices in a hostname of 63 characters. */
export const LONGEST_NAMES = 45;
export const MOST_CLIQUES = 64;
const MOST_PODS = 100_000;

/** Lists why a Tideway PodCliqueSet cannot run. The CRD's schema already rejects most of these. */
export const cliqueSetFaults = (set: JsonObject): CliqueFault[] => [...orderFaults(set), ...fieldFaults(set)];

function fieldFaults(set: JsonObject): CliqueFault[] {
  const template = templateOf(set);
  const { cliques, groups } = template;
  if (cliques.length === 0 || Math.max(cliques.length, groups.length) > MOST_CLIQUES)
    return [{ path: [...TEMPLATE_PATH, 'cliques'], message: `a set has 1 to ${MOST_CLIQUES} cliques` }];
  return [
    ...nameFaults(template),
    ...duplicateFaults(template),
    ...sizeFaults(template),
    ...cliques.flatMap((clique) => [...podFaults(clique)]),
    ...schedulerFaults(set, template),
    ...constraintFaults(set),
    ...deviceFaults(set),
  ];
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

function* duplicateFaults({ cliques, groups }: SetTemplate): Iterable<CliqueFault> {
  for (const { name, path } of repeated(cliques, ({ name }) => name))
    yield { path: [...path, 'name'], message: `two cliques are named ${name}` };
  for (const { roleName, path } of repeated(cliques, ({ roleName }) => roleName))
    yield { path: [...path, 'spec', 'roleName'], message: `two cliques have the role "${roleName}"` };
  for (const { name, path } of repeated(groups, ({ name }) => name))
    yield { path: [...path, 'name'], message: `two groups are named ${name}` };
  for (const { name, path } of repeated(groups.flatMap(membersOf), ({ name }) => name))
    yield { path, message: `clique ${name} is in a scaling group already` };
  for (const clique of cliques) {
    for (const { name, path } of repeated(parentsOf(clique), ({ name }) => name))
      yield { path, message: `clique ${clique.name} names ${name} twice` };
  }
}

/** Returns the entries whose key an earlier entry has too. */
function repeated<T>(entries: readonly T[], keyOf: (entry: T) => string): T[] {
  const seen = new Set<string>();
  return entries.filter((entry) => seen.has(keyOf(entry)) || !seen.add(keyOf(entry)));
}

function* sizeFaults(template: SetTemplate): Iterable<CliqueFault> {
  const { replicas, cliques, groups, terminationDelay } = template;
  if (terminationDelay <= 0)
    yield { path: [...TEMPLATE_PATH, 'terminationDelay'], message: 'write a duration above zero, such as 90s or 4h' };
  const pods = replicas * podsPerReplica(template);
  if (pods > MOST_PODS) yield { path: ['spec', 'replicas'], message: `${pods} pods are more than ${MOST_PODS}` };
  for (const subject of [...cliques, ...groups]) {
    const { minAvailable, replicas, autoscaling } = subject;
    if (minAvailable < 1) yield { path: quorumPath(subject), message: 'minAvailable must be at least 1' };
    if (autoscaling && autoscaling.maxReplicas < Math.max(replicas, autoscaling.minReplicas))
      yield {
        path: [...autoscaling.path, 'maxReplicas'],
        message: 'maxReplicas must be at least replicas and minReplicas',
      };
  }
  for (const { name, group, autoscaling } of cliques) {
    if (group && autoscaling)
      yield { path: autoscaling.path, message: `clique ${name} scales with group ${group.name}` };
  }
}

function* podFaults({ path, podSpec }: CliqueTemplate): Iterable<CliqueFault> {
  const at = [...path, 'spec', 'podSpec'];
  if (textAt(podSpec, 'nodeName')) yield { path: [...at, 'nodeName'], message: 'a gang is placed by the scheduler' };
  if (listAt(podSpec, 'topologySpreadConstraints').length > 0)
    yield { path: [...at, 'topologySpreadConstraints'], message: 'topologySpreadConstraints is not supported' };
  for (const field of ['initContainers', 'containers']) {
    for (const [index, container] of listAt(podSpec, field).entries()) {
      const variables = [...listAt(container, 'env').entries()];
      for (const [i, variable] of repeated(variables, ([, entry]) => textAt(entry, 'name') ?? ''))
        yield {
          path: [...at, field, index, 'env', i],
          message: `the variable ${textAt(variable, 'name') ?? ''} is set twice`,
        };
    }
  }
}

function* schedulerFaults(set: JsonObject, template: SetTemplate): Iterable<CliqueFault> {
  const { cliques, scheduler } = template;
  const other = cliques.find((clique) => schedulerOf(clique) !== scheduler);
  if (other) {
    const message = `a gang has one scheduler, but ${cliques[0]!.name} names ${scheduler} and ${other.name} ${schedulerOf(other)}`;
    yield { path: [...other.path, 'spec', 'podSpec', 'schedulerName'], message };
    return;
  }
  const queues = queuesOf(set);
  if (queues.length > 1) yield { path: ['metadata'], message: `a gang has one queue, not ${queues.join(' and ')}` };
  if (queues.length === 0 && gangSchedulerOf(template) === 'kai-scheduler')
    yield { path: ['metadata', 'labels'], message: `kai-scheduler needs the label ${KAI_QUEUE}` };
}
