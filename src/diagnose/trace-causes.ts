import { distinct, pushTo } from '../model/collections.ts';
import { fullNameOf, nameOf } from '../model/object.ts';
import { sentenceAbout, type Link, type Sentence } from '../prove/describe-waits.ts';
import { listSome, worstFirst, type CauseSeverity, type StuckCause } from './causes/cause.ts';
import { safeRepair, type Repair } from './causes/repairs.ts';
import { directCauses } from './explain.ts';
import type { CachedReader, FailedRead } from './live/cached-reader.ts';
import type { Expectation } from './live/object-state.ts';
import { isPresent, isTerminating } from './live/observed-object.ts';

const MOST_CHAINS = 5;
const MOST_LINKS = 40;
const MOST_VISITED = 1000;

export interface CauseChain {
  /** The links lead from the object to a root cause. */
  readonly chain: readonly Link[];
  /** In a deadlock, this is the index of the link to which the last link leads back. */
  readonly loopsTo?: number;
  /** That of the root cause. It is absent if the chain was cut short. */
  readonly severity?: CauseSeverity;
}

interface PathStep {
  readonly expectation: Expectation;
  readonly cause: StuckCause;
}

/** A path from the object to a root cause, to a step of its own that closes a cycle, or to the limit of its length. */
interface Ending {
  readonly path: readonly PathStep[];
  readonly loop?: number;
  readonly severity?: CauseSeverity;
}

export interface Trace {
  /** The worst comes first. Each starts where it branches off the chains before it. */
  readonly chains: readonly CauseChain[];
  readonly repairs: readonly Repair[];
  /** The number of unready objects whose causes were not looked for. */
  readonly unexamined: number;
  readonly omitted: readonly FailedRead[];
}

/**
 * Follows the causes of an unmet expectation depth first, and returns a chain for each of the worst root causes and
 * cycles. It goes on past what is merely not ready yet. `known` replaces the direct causes of the start.
 */
export async function traceCauses(start: Expectation, reader: CachedReader, known?: StuckCause[]): Promise<Trace> {
  const endings: Ending[] = [];
  const omitted: FailedRead[] = [];
  const visited = new Set<string>();
  const skipped = new Set<string>();
  /** The repairs of the causes that lead to something already visited. */
  const sideRepairs = new Map<Expectation, Repair[]>();
  const omit = (message: string): unknown => omitted.push({ code: 'limit', message });
  const hasEnough = (): boolean =>
    visited.size >= MOST_VISITED || endings.filter(({ severity }) => severity === 'broken').length >= MOST_CHAINS;

  const visit = async (expectation: Expectation, above: readonly PathStep[], given?: StuckCause[]): Promise<void> => {
    visited.add(keyOf(expectation));
    const causes = given ?? (await directCauses(expectation, reader));
    for (const [index, cause] of causes.entries()) {
      if (hasEnough() || (reader.isExhausted && endings.length >= MOST_CHAINS)) {
        const rest = causes.slice(index);
        for (const { next } of rest) if (next) skipped.add(keyOf(next));
        const names = rest.map((each) =>
          each.next ? fullNameOf(each.next.object) : sentenceOf(expectation, each).text,
        );
        omit(`what else holds ${nameOf(expectation.object)}: ${listSome(names)}`);
        return;
      }
      const path = [...above, { expectation, cause }];
      const next = cause.next && keyOf(cause.next);
      const loop = path.findIndex((step) => keyOf(step.expectation) === next);
      if (!cause.next) endings.push({ path, severity: cause.severity ?? 'broken' });
      else if (loop >= 0) endings.push({ path, loop, severity: 'broken' });
      else if (visited.has(next!)) for (const repair of cause.repairs ?? []) pushTo(sideRepairs, expectation, repair);
      else if (path.length < MOST_LINKS) await visit(cause.next, path);
      else {
        skipped.add(next!);
        omit(`what holds ${fullNameOf(cause.next.object)}: a chain stops at ${MOST_LINKS} links`);
        endings.push({ path });
      }
    }
  };
  await visit(start, [], known);

  const shown = endings.sort(worstFirst).slice(0, MOST_CHAINS);
  if (endings.length > shown.length)
    omit(`${endings.length - shown.length} more causes, none of them worse than these`);
  const repairs = shown.flatMap(({ path, loop }) => [
    ...(loop === undefined ? [] : [breakLoop(path.slice(loop))]),
    ...path
      .toReversed()
      .flatMap(({ expectation, cause }) => [...(cause.repairs ?? []), ...(sideRepairs.get(expectation) ?? [])]),
  ]);
  const unexamined = [...skipped].filter((key) => !visited.has(key)).length;
  return { chains: chainsOf(shown), repairs, unexamined, omitted };
}

function chainsOf(endings: readonly Ending[]): CauseChain[] {
  const reported = new Set<PathStep>();
  return endings.map(({ path, loop, severity }) => {
    const from = Math.min(
      loop ?? Infinity,
      path.findIndex((step) => !reported.has(step)),
    );
    for (const step of path) reported.add(step);
    return { chain: path.slice(from).map(linkOf), severity, ...(loop !== undefined && { loopsTo: loop - from }) };
  });
}

/** Expectations that have the same explanation share a key. */
function keyOf(expectation: Expectation): string {
  const answers =
    expectation.state === 'serving' && expectation.object.type === 'Service' && eventOf(expectation) === 'ready';
  return `${expectation.object.key}|${answers ? 'serving' : eventOf(expectation)}`;
}

function eventOf({ object, state }: Expectation): Link['event'] {
  if (!isPresent(object)) return 'applied';
  return isTerminating(object) ? 'gone' : state === 'gone' ? 'deleting' : 'ready';
}

function sentenceOf({ object }: Expectation, { text, hasOwnSubject }: StuckCause): Sentence {
  return hasOwnSubject ? { text } : sentenceAbout(object, text);
}

function linkOf({ expectation, cause }: PathStep): Link {
  const { because = '', imposedBy = 'Kubernetes', at, next, names = [] } = cause;
  const objects = distinct([expectation.object, ...(next ? [next.object] : []), ...names]);
  // Live objects have no source file, so only a rule can have an origin.
  const origin = at && 'file' in at ? at : undefined;
  const [{ object }, event] = [expectation, eventOf(expectation)];
  return { object, event, ...sentenceOf(expectation, cause), because, imposedBy, origin, objects };
}

function breakLoop(loop: readonly PathStep[]): Repair {
  const members = listSome(distinct(loop.map(({ expectation }) => nameOf(expectation.object))), 6);
  const known = loop.findLast(({ cause }) => cause.cycleRepair)?.cause.cycleRepair;
  return known ?? safeRepair(`Lift one of the waits between ${members}: no amount of time ends them.`);
}
