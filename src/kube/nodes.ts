// Which nodes a pod may get. From the NodeAffinity, TaintToleration and NodeResourcesFit plugins of the scheduler.
import { cached, distinct } from '../model/collections.ts';
import { listAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';
import { hasLabels, matchesLabelSelector } from './label-selector.ts';
import { amountAt, usageOfPod } from './quota.ts';
import { REQUIRED } from './scheduling.ts';

/** Amounts by resource, in the units of `amountAt`. */
export type Amounts = ReadonlyMap<string, number>;

export interface NodeRoom {
  readonly name: string;
  readonly labels: StringMap;
  readonly taints: readonly Json[];
  readonly room: Amounts;
}

const rooms = new WeakMap<JsonObject, NodeRoom>();

/** Reads a Node. Its room is all that is allocatable. */
export function roomOf(node: JsonObject): NodeRoom {
  return cached(rooms, node, () => {
    const allocatable = recordAt(node, 'status', 'allocatable');
    return {
      name: textAt(node, 'metadata', 'name') ?? '',
      labels: recordAt(node, 'metadata', 'labels') as StringMap,
      taints: listAt(node, 'spec', 'taints'),
      room: new Map(Object.keys(allocatable).map((resource) => [resource, amountAt(allocatable, resource) ?? 0])),
    };
  });
}

const requests = new WeakMap<JsonObject, Amounts>();

/** Returns the least that a pod takes of a node, since admission may add to it. */
export function requestsOf(spec: Readonly<JsonObject>): Amounts {
  return cached(requests, spec, () => {
    const named = [spec, ...listAt(spec, 'containers'), ...listAt(spec, 'initContainers')].flatMap((part) =>
      ['requests', 'limits'].flatMap((side) => Object.keys(recordAt(part, 'resources', side))),
    );
    const amounts = distinct([...named, 'pods']).map((name) => [name, usageOfPod({ spec }, name, [])] as const);
    return new Map(amounts.filter(([, amount]) => amount > 0));
  });
}

/** Whether a node's labels and taints let it take a pod. */
export function suits({ name, labels, taints }: NodeRoom, spec: Readonly<JsonObject>): boolean {
  const terms = listAt(spec, 'affinity', 'nodeAffinity', REQUIRED, 'nodeSelectorTerms');
  const matches = (term: Json): boolean =>
    listAt(term, 'matchExpressions').every((expression) => meets(labels, expression)) &&
    listAt(term, 'matchFields').every((expression) => meets({ 'metadata.name': name }, expression));
  const isTolerated = (taint: Json): boolean =>
    textAt(taint, 'effect') === 'PreferNoSchedule' || listAt(spec, 'tolerations').some((one) => tolerates(one, taint));
  return (
    hasLabels(labels, recordAt(spec, 'nodeSelector')) &&
    (terms.length === 0 || terms.some(matches)) &&
    taints.every(isTolerated)
  );
}

function meets(labels: StringMap, expression: Json): boolean {
  const operator = textAt(expression, 'operator');
  if (operator !== 'Gt' && operator !== 'Lt') return matchesLabelSelector({ matchExpressions: [expression] }, labels);
  const excess = Number(labels[textAt(expression, 'key') ?? '']) - Number(valueAt(expression, 'values', 0));
  return operator === 'Gt' ? excess > 0 : excess < 0;
}

function tolerates(toleration: Json, taint: Json): boolean {
  const agrees = (field: string): boolean => (textAt(toleration, field) ?? '') === (textAt(taint, field) ?? '');
  return (
    ['key', 'effect'].every((field) => !textAt(toleration, field) || agrees(field)) &&
    (textAt(toleration, 'operator') === 'Exists' || agrees('value'))
  );
}
