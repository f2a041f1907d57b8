import { DEPLOYERS } from '../../deployers/index.ts';
import { AT_ANY_TIME } from '../../graph/bystanders.ts';
import { distinct } from '../../model/collections.ts';
import type { Code } from '../../model/finding-codes.ts';
import type { EventId, Phase, Wait } from '../../model/graph.ts';
import type { DeployerName } from '../../model/stack.ts';
import { linksOf, type Link } from '../../prove/describe-waits.ts';
import type { FindingKind, Symptom, SymptomGroup } from '../phases/symptoms.ts';
import { positionsOf, unorderedLinks } from './deploy-steps.ts';
import type { Finding } from './finding.ts';
import { chainOfLoss, outcomeOfLoss } from './losses.ts';

const OUTCOMES: Readonly<Record<FindingKind, string>> = {
  deadlock: 'cannot finish',
  race: 'can stick for good',
  retry: 'leans on retries',
  unproven: 'may stick',
  warning: 'departs from the declared order',
};
const OWN_OUTCOMES: Partial<Record<Code, string>> = {
  'pruned-while-needed': 'prunes what is still needed',
  'dropped-while-needed': 'drops what is still needed',
  'left-unready': 'finishes, but can leave a workload that never starts',
};
const AWAITED_FIRST = 'Argo CD retries a refused write only when the rest of its wave has settled.';

export function headline(phase: Phase, kind: FindingKind, deployer: DeployerName): string {
  return `${phase} ${OUTCOMES[kind]} under ${DEPLOYERS[deployer].title}`;
}

export function findingOf(cause: SymptomGroup, deployer: DeployerName): Finding {
  const [first] = cause;
  const { kind, code, analysis } = first;
  const { phase, graph } = analysis;
  const { chain, isLoop, events } = chainOf(first);
  // A dry run can fail on an object before any event of that object.
  const isBarrier = (event: EventId): boolean => graph.events[event]!.step === 'barrier';
  const needers = distinct(cause.map(({ needer }) => needer));
  const needed = distinct(cause.flatMap((symptom) => symptom.needed));
  const outcome = first.loss ? outcomeOfLoss(first.loss, kind) : OWN_OUTCOMES[code];
  return {
    phase,
    kind,
    code,
    message: outcome ? `${phase} ${outcome}` : headline(phase, kind, deployer),
    guess: first.guess,
    chain,
    isLoop,
    objects: distinct([first.needer, ...chain.flatMap((link) => link.objects), ...needers, ...needed]),
    needers,
    needed,
    signatures: distinct(cause.map(({ signature }) => signature)),
    graph,
    events: distinct([
      ...events,
      ...(isBarrier(events[0]!) ? analysis.plan.lifecyclesOf(first.needer).map(({ applied }) => applied) : []),
    ]),
  };
}

function chainOf({ analysis, fault, blocker, code, loss }: Symptom): {
  chain: Link[];
  isLoop: boolean;
  events: EventId[];
} {
  if (loss) {
    const events = [loss.deleting, ...(loss.rival ? [loss.rival.write] : [])];
    return { chain: chainOfLoss(analysis, loss), isLoop: false, events };
  }
  const { graph } = analysis;
  const { waits, witness, unordered } = fault;
  const { gate } = waits[0]!;
  const isLoop = waits.at(-1)!.on === gate.event;
  // If a stated order holds back a whole stack, the chain starts at the stack's owner.
  const isOwn = (wait: Wait): boolean => graph.events[wait.gate.event]!.step !== 'barrier';
  const start = isLoop && gate.reason.kind === 'order' && !isOwn(waits[0]!) ? waits.findLastIndex(isOwn) : 0;
  const chain = linksOf(graph.events, [...waits.slice(start), ...waits.slice(0, start)]);
  const events = waits.flatMap((wait) => (wait.on === undefined ? [wait.gate.event] : [wait.gate.event, wait.on]));
  if (blocker) {
    const links = linksOf(graph.events, [blocker]);
    chain.push(...links.map((link) => ({ ...link, because: `${link.because} ${AWAITED_FIRST}` })));
    return { chain, isLoop, events: [...events, blocker.gate.event] };
  }
  const pair = gate.window ? [gate.window.event, gate.window.closedBy] : unordered && [unordered.early, unordered.late];
  if (!pair || isLoop) return { chain, isLoop, events };

  const [own = [], other = []] = pair.map((event) => positionsOf(analysis, event, witness));
  // The harm is to whatever comes later, such as a pod's restart or someone's deletion of a bystander.
  const hasNoPlace =
    code === 'pruned-while-needed' || code === 'dropped-while-needed' || own[0]?.reason === AT_ANY_TIME;
  return {
    chain: [...chain, ...unorderedLinks(analysis, hasNoPlace ? [] : own, other)],
    isLoop,
    events: [...events, ...pair, ...[...own, ...other].flatMap(({ event, after }) => [event, after])],
  };
}
