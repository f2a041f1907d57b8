import { distinct } from '../model/collections.ts';
import { fullNameOf, nameOf } from '../model/object.ts';
import { sentenceAbout, type Link, type Sentence } from '../prove/describe-waits.ts';
import { listSome, type StuckCause } from './causes/cause.ts';
import { safeRepair, type Repair } from './causes/repairs.ts';
import { directCauses } from './explain.ts';
import type { CachedReader } from './live/cached-reader.ts';
import type { Expectation } from './live/object-state.ts';
import { isPresent, isTerminating } from './live/observed-object.ts';

const MOST_CHAINS = 5;
const MOST_LINKS = 40;
const MOST_CAUSES_EACH = 12;

export interface CauseChain {
  /** The links lead from the object to a root cause. */
  readonly chain: readonly Link[];
  /** In a deadlock, this is the index of the link to which the last link leads back. */
  readonly loopsTo?: number;
  /** The chain only repeats what the target's own status says. */
  readonly repeatsSummary?: boolean;
}

interface PathStep {
  readonly expectation: Expectation;
  readonly cause: StuckCause;
}

/** Follows the causes of an unmet expectation depth first, and returns one chain for each root cause or cycle. */
export async function traceCauses(
  start: Expectation,
  reader: CachedReader,
): Promise<{ chains: CauseChain[]; repairs: Repair[] }> {
  const chains: CauseChain[] = [];
  const repairs: Repair[] = [];
  const visited = new Set<string>();
  const reported = new Set<PathStep>();

  const end = (path: readonly PathStep[], loop?: number): void => {
    const from = Math.min(
      loop ?? Infinity,
      path.findIndex((step) => !reported.has(step)),
    );
    const chain = path.slice(from).map(linkOf);
    chains.push(
      loop === undefined ? { chain, repeatsSummary: path[0]!.cause.isOwnStatus } : { chain, loopsTo: loop - from },
    );
    if (loop !== undefined) repairs.push(breakLoop(path.slice(loop)));
    for (const step of path.toReversed()) {
      reported.add(step);
      repairs.push(...(step.cause.repairs ?? []));
    }
  };

  const visit = async (expectation: Expectation, above: readonly PathStep[]): Promise<void> => {
    visited.add(keyOf(expectation));
    const causes = await directCauses(expectation, reader);
    for (const [index, cause] of causes.entries()) {
      if (chains.length >= MOST_CHAINS || index >= MOST_CAUSES_EACH) {
        const rest = listSome(
          causes
            .slice(index)
            .map((each) => (each.next ? fullNameOf(each.next.object) : sentenceOf(expectation, each).text)),
        );
        return reader.recordUnseen('limit', `what else holds ${nameOf(expectation.object)}: ${rest}`);
      }
      const path = [...above, { expectation, cause }];
      const next = cause.next && keyOf(cause.next);
      const loop = path.findIndex((step) => keyOf(step.expectation) === next);
      if (!cause.next || loop >= 0) end(path, loop >= 0 ? loop : undefined);
      else if (visited.has(next!)) repairs.push(...(cause.repairs ?? []));
      else if (path.length < MOST_LINKS) await visit(cause.next, path);
      else {
        reader.recordUnseen(
          'limit',
          `what holds ${fullNameOf(cause.next.object)}: a chain stops at ${MOST_LINKS} links`,
        );
        end(path);
      }
    }
  };
  await visit(start, []);
  return { chains, repairs };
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
