import { DEPLOYER_TITLES } from '../deployers/deployer.ts';
import { distinct } from '../model/collections.ts';
import type { EventId } from '../model/graph.ts';
import type { DeployerName } from '../model/stack.ts';
import { linksOf, turned, type Link } from '../prove/chain.ts';
import type { Analysis } from './analysis.ts';
import { signatureOf, type Cause, type Symptom } from './causes.ts';
import type { Finding, FindingKind } from './finding.ts';
import { positionsOf, unorderedLinks } from './placement.ts';

const OUTCOMES: Readonly<Record<FindingKind, string>> = {
  deadlock: 'cannot finish',
  race: 'can stick for good',
  retry: 'leans on retries',
  unproven: 'may stick',
  warning: 'departs from the declared order',
};

export function findingOf(analysis: Analysis, cause: Cause, deployer: DeployerName): Finding {
  const { phase, graph } = analysis;
  const [first] = cause;
  const { kind, code } = first;
  const { chain, isLoop, events } = chainOf(analysis, first);
  const needers = distinct(cause.map(({ needer }) => needer));
  const needed = distinct(cause.flatMap((symptom) => symptom.needed));
  return {
    phase,
    kind,
    code,
    message: `${phase} ${OUTCOMES[kind]} under ${DEPLOYER_TITLES[deployer]}`,
    chain,
    isLoop,
    objects: distinct([first.needer, ...chain.flatMap((link) => link.objects), ...needers, ...needed]),
    needers,
    needed,
    signature: signatureOf(cause),
    graph,
    events: distinct(events),
  };
}

function chainOf(analysis: Analysis, { fault, crux }: Symptom): { chain: Link[]; isLoop: boolean; events: EventId[] } {
  const { events } = analysis.graph;
  const { waits, witness } = fault;
  const isLoop = waits.at(-1)!.on === waits[0]!.gate.event;
  const start = waits.indexOf(crux);
  const ordered = isLoop ? turned(events, [...waits.slice(start), ...waits.slice(0, start)]) : waits;
  const chain = linksOf(events, ordered);
  const onChain = ordered.flatMap(({ gate, on }) => (on === undefined ? [gate.event] : [gate.event, on]));
  const { window } = crux.gate;
  const pair = fault.unordered ?? (window && !isLoop ? { early: window.closedBy, late: window.event } : undefined);
  if (!pair || isLoop) return { chain, isLoop, events: onChain };

  const rank = (event: EventId): number =>
    witness?.includes(event) ? witness.indexOf(event) : Number.MAX_SAFE_INTEGER;
  const [late, early] = [pair.late, pair.early].map((event) =>
    positionsOf(analysis, event, (a, b) => rank(a) - rank(b)),
  );
  return {
    chain: [...chain, ...unorderedLinks(analysis, late!, early!)],
    isLoop,
    events: [...onChain, pair.early, pair.late, ...[...late!, ...early!].flatMap(({ event, after }) => [event, after])],
  };
}
