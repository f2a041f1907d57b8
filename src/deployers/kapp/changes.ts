import type { Plan } from '../../graph/plan.ts';
import { cached, pushTo, range } from '../../model/collections.ts';
import { DropOrder, orderReason, type EventId, type Gate, type Reason } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { breakCycles } from '../../prove/break-cycles.ts';
import { GateIndex } from '../../prove/gate-index.ts';
import type { ChangeRule, Ordering, Verb } from './rules.ts';

/** A node of kapp's graph. It starts when all its predecessors have converged. */
export interface KappChange extends Ordering {
  readonly object: KubeObject;
  readonly verb: Verb;
  readonly starts: EventId;
  readonly converged: EventId;
}

interface Edge {
  readonly owner: number;
  readonly rule: ChangeRule;
  /** The one other change that the edge connects. If absent, it connects the whole group through one barrier. */
  readonly only?: number;
}

/** Adds the gates of change rules. Optional rules are dropped where they would close a cycle of rules, edge by edge. */
export function orderChanges(plan: Plan, changes: readonly KappChange[]): void {
  const members = new Map<string, number[]>();
  changes.forEach(({ groups, verb }, index) => {
    for (const group of new Set(groups)) pushTo(members, `${verb} ${group}`, index);
  });
  const membersOf = (rule: ChangeRule): number[] => members.get(`${rule.groupVerb} ${rule.group}`) ?? [];
  const oneByOne = ({ owner, rule }: Edge): Edge[] =>
    membersOf(rule).flatMap((only) => (only === owner ? [] : { owner, rule, only }));

  const stated = changes.flatMap(({ rules, verb, groups }, owner) =>
    rules
      .filter((rule) => rule.verb === verb && membersOf(rule).length > 0)
      .flatMap((rule): Edge[] => {
        const isMember = rule.groupVerb === verb && groups.includes(rule.group);
        return isMember || membersOf(rule).length === 1 ? oneByOne({ owner, rule }) : [{ owner, rule }];
      }),
  );
  const coarse = cyclicEdges(changes.length, stated, membersOf);
  const refined = stated.flatMap((edge) => (coarse.has(edge) && edge.only === undefined ? oneByOne(edge) : edge));
  const dropped = coarse.size > 0 ? cyclicEdges(changes.length, refined, membersOf) : coarse;

  const nodes: Nodes = {
    starts: (index) => changes[index]!.starts,
    converged: (index) => changes[index]!.converged,
    barrier: (group) => plan.barrier(`change group ${group}`),
  };
  const reasonOf = ({ owner, rule }: Edge): Reason => {
    const { because, at } = rule;
    return { ...orderReason(at ? 'author' : 'kapp', because), at, objects: [changes[owner]!.object] };
  };
  const kept = refined.filter((edge) => !dropped.has(edge));
  for (const [gate] of gatesOf(kept, membersOf, nodes, reasonOf)) plan.gates.push(gate);
}

interface Nodes {
  readonly starts: (change: number) => EventId;
  readonly converged: (change: number) => EventId;
  readonly barrier: (group: string) => EventId;
}

const IN_GROUP: Reason = orderReason('kapp', 'It is a member of that group.');

function gatesOf(
  edges: readonly Edge[],
  membersOf: (rule: ChangeRule) => number[],
  nodes: Nodes,
  reasonOf: (edge: Edge) => Reason,
): [Gate, Edge?][] {
  const gates: [Gate, Edge?][] = [];
  const barriers = new Map<string, EventId>();
  const gate = (event: EventId, on: EventId[], reason: Reason): Gate => ({ event, on, count: on.length, reason });
  const barrierOf = (rule: ChangeRule): EventId =>
    cached(barriers, `${rule.before} ${rule.groupVerb} ${rule.group}`, () => {
      const barrier = nodes.barrier(rule.group);
      const members = membersOf(rule);
      if (rule.before) for (const member of members) gates.push([gate(nodes.starts(member), [barrier], IN_GROUP)]);
      else gates.push([gate(barrier, members.map(nodes.converged), IN_GROUP)]);
      return barrier;
    });
  for (const edge of edges) {
    const { owner, rule, only } = edge;
    const other = only === undefined ? barrierOf(rule) : rule.before ? nodes.starts(only) : nodes.converged(only);
    const [event, on] = rule.before ? [other, nodes.converged(owner)] : [nodes.starts(owner), other];
    gates.push([gate(event, [on], reasonOf(edge)), edge]);
  }
  return gates;
}

function cyclicEdges(count: number, edges: readonly Edge[], membersOf: (rule: ChangeRule) => number[]): Set<Edge> {
  let size = count;
  const nodes: Nodes = { starts: (index) => index, converged: (index) => index, barrier: () => size++ };
  const edgeOf = new Map(
    gatesOf(edges, membersOf, nodes, () => IN_GROUP).map(([gate, edge]): [Gate, Edge | undefined] => [
      edge?.rule.optional ? { ...gate, dropOrder: DropOrder.hint } : gate,
      edge,
    ]),
  );

  const { dropped } = breakCycles(new GateIndex(size, [...edgeOf.keys()]), range(count));
  return new Set(dropped.map(({ gate }) => edgeOf.get(gate)!));
}
