import { isCliqueSet } from '../../cliques/model/labels.ts';
import { orderFaults, type OrderFault } from '../../cliques/model/validate-order.ts';
import type { Graph } from '../../model/graph.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { objectsIn, type Stack } from '../../model/stack.ts';
import { signatureOf } from '../phases/symptoms.ts';
import { deadlockIn, type Finding } from './finding.ts';

const WORDS: Readonly<Record<OrderFault['code'], { because: string; help: string }>> = {
  'clique-cycle': {
    because: 'A clique starts once minAvailable pods of each parent are Ready.',
    help: 'drop one of these entries of startsAfter.',
  },
  'unknown-clique': {
    because: 'Only the cliques of the same set can be named.',
    help: 'correct the name, or add that clique.',
  },
  'unreachable-quorum': {
    because: 'Below minAvailable it never counts as available.',
    help: 'lower minAvailable, or raise the replicas.',
  },
};

export function cliqueFindings(root: Stack, graph: Graph): Finding[] {
  const sets = objectsIn([root]).filter(isCliqueSet);
  return sets.flatMap((object) => orderFaults(object.body).map((fault) => findingOf(object, fault, graph)));
}

function findingOf(object: KubeObject, fault: OrderFault, graph: Graph): Finding {
  const { code, loop } = fault;
  const { because, help } = WORDS[code];
  const objects = [object];
  return {
    phase: 'install',
    ...deadlockIn(object, graph),
    code,
    message: `${nameOf(object)} cannot start`,
    chain: (loop ?? [fault]).map(({ path, message: text }) => ({
      object,
      event: 'ready',
      text,
      because,
      imposedBy: 'author',
      origin: originOf({ object, path }),
      objects,
    })),
    isLoop: loop !== undefined,
    signatures: [`${signatureOf('install', object, undefined)} ${fault.message}`],
    help,
  };
}
