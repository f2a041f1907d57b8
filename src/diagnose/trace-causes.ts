import { distinct } from '../model/collections.ts';
import { fullNameOf, nameOf } from '../model/object.ts';
import { sentenceAbout, type Link, type Sentence } from '../prove/describe-waits.ts';
import { some, type Cause } from './causes/cause.ts';
import { safely, type Repair } from './causes/repairs.ts';
import { explain } from './explain.ts';
import type { Survey } from './live/cached-reader.ts';
import type { Aim } from './live/object-state.ts';
import { isPresent, isTerminating } from './live/observed-object.ts';

const MOST_TRAILS = 5;
const MOST_LINKS = 40;
const MOST_CAUSES_EACH = 12;

export interface Trail {
  /** From the object down to a root cause. */
  readonly chain: readonly Link[];
  /** In a deadlock: the index of the link to which the last one leads back. */
  readonly loopsTo?: number;
}

interface Step {
  readonly aim: Aim;
  readonly cause: Cause;
}

/** Walks from an aim through its causes, depth first, and gives one trail for each root cause or loop. */
export async function follow(start: Aim, survey: Survey): Promise<{ trails: Trail[]; repairs: Repair[] }> {
  const trails: Trail[] = [];
  const repairs: Repair[] = [];
  const visited = new Set<string>();
  const told = new Set<Step>();

  const end = (path: readonly Step[], loop?: number): void => {
    const from = Math.min(
      loop ?? Infinity,
      path.findIndex((step) => !told.has(step)),
    );
    const chain = path.slice(from).map(linkOf);
    trails.push(loop === undefined ? { chain } : { chain, loopsTo: loop - from });
    if (loop !== undefined) repairs.push(breakLoop(path.slice(loop)));
    for (const step of path.toReversed()) {
      told.add(step);
      repairs.push(...(step.cause.repairs ?? []));
    }
  };

  const visit = async (aim: Aim, above: readonly Step[]): Promise<void> => {
    visited.add(keyOf(aim));
    const causes = await explain(aim, survey);
    for (const [index, cause] of causes.entries()) {
      if (trails.length >= MOST_TRAILS || index >= MOST_CAUSES_EACH) {
        const rest = some(
          causes.slice(index).map((each) => (each.next ? fullNameOf(each.next.object) : sentenceOf(aim, each).text)),
        );
        return survey.miss('limit', `what else holds ${nameOf(aim.object)}: ${rest}`);
      }
      const path = [...above, { aim, cause }];
      const next = cause.next && keyOf(cause.next);
      const loop = path.findIndex((step) => keyOf(step.aim) === next);
      if (!cause.next || loop >= 0) end(path, loop >= 0 ? loop : undefined);
      else if (visited.has(next!)) repairs.push(...(cause.repairs ?? []));
      else if (path.length < MOST_LINKS) await visit(cause.next, path);
      else {
        survey.miss('limit', `what holds ${fullNameOf(cause.next.object)}: a chain stops at ${MOST_LINKS} links`);
        end(path);
      }
    }
  };
  await visit(start, []);
  return { trails, repairs };
}

/** Aims that have the same explanation share a key. */
function keyOf(aim: Aim): string {
  const answers = aim.state === 'serving' && aim.object.type === 'Service' && eventOf(aim) === 'ready';
  return `${aim.object.key}|${answers ? 'serving' : eventOf(aim)}`;
}

function eventOf({ object, state }: Aim): Link['event'] {
  if (!isPresent(object)) return 'applied';
  return isTerminating(object) ? 'gone' : state === 'gone' ? 'deleting' : 'ready';
}

function sentenceOf({ object }: Aim, { text, hasOwnSubject }: Cause): Sentence {
  return hasOwnSubject ? { text } : sentenceAbout(object, text);
}

function linkOf({ aim, cause }: Step): Link {
  const { because = '', imposedBy = 'Kubernetes', at, next, names = [] } = cause;
  const objects = distinct([aim.object, ...(next ? [next.object] : []), ...names]);
  // Only a rule file has lines to point at.
  const origin = at && 'file' in at ? at : undefined;
  return { object: aim.object, event: eventOf(aim), ...sentenceOf(aim, cause), because, imposedBy, origin, objects };
}

function breakLoop(loop: readonly Step[]): Repair {
  const members = some(distinct(loop.map(({ aim }) => nameOf(aim.object))), 6);
  const known = loop.findLast(({ cause }) => cause.breaks)?.cause.breaks;
  return known ?? safely(`Lift one of the waits between ${members}: no amount of time ends them.`);
}
