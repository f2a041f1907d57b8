import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Revisions } from './revisions.ts';

/** Says how an object can get `what` from the one that has it. */
export function adviceOnHolder(subject: KubeObject, holder: Revisions, isKept: boolean, what: string): string {
  const [own, other] = [nameOf(subject), nameOf(holder.object)];
  if (isKept) return `leave ${what} to one of ${other} and ${own}.`;
  if (holder.after) return `take ${what} from ${other} in one update, and give it to ${own} in the next.`;
  const keep = holder.object.type === subject.type ? `keep the name of ${other}, or ` : '';
  return `${keep}have ${other} deleted first, by hand or in an update of its own. That leaves a gap until ${own} is up.`;
}
