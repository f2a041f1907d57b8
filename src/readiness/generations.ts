import type { LiveObject } from '../kube/live-object.ts';
import { recordAt, type Json } from '../model/json.ts';
import { CONVENTIONS, meaningOfType, wordsOf } from './conventions.ts';
import { conditionsIn, partsOf } from './status-parts.ts';

/** Whether a status describes the present spec. It is `undated` if it names no generation. */
type Freshness = 'current' | 'stale' | 'undated';

/** `isDecisive` picks the conditions that the verdict rests on. Each of those must be current. */
export function freshnessOf(object: LiveObject, isDecisive: (type: string) => boolean): Freshness {
  const own = Object.entries(recordAt(object, 'status')).flatMap(([field, value]) =>
    CONVENTIONS.generationFields.test(wordsOf(field)) ? generationIn(value) : [],
  );
  const dated = conditionsIn(object.status).filter(({ generation }) => generation !== undefined);
  const decisive = dated.flatMap(({ type, generation }) => (isDecisive(type) ? generation! : []));
  // An operator may leave some conditions as they were, so the latest generation counts.
  const observed = own.length + decisive.length > 0 ? [...latest(own), ...decisive] : latest(generationsIn(object));
  if (observed.length === 0) return 'undated';
  return observed.every((each) => each >= (object.metadata.generation ?? -Infinity)) ? 'current' : 'stale';
}

function generationsIn(object: LiveObject): number[] {
  return partsOf(object).flatMap(({ value, path }) => [
    // A condition for a step, such as Initialized, is often written only once.
    ...conditionsIn(value).flatMap(({ type, generation }) =>
      meaningOfType(type) === 'step' ? [] : (generation ?? []),
    ),
    // Gatekeeper reports for each of its pods. Other parts may be copies of other objects' statuses.
    ...(path[0] === 'byPod' ? generationIn(value.observedGeneration) : []),
  ]);
}

/** Some operators write the number as text, and others a hash, which says nothing. */
function generationIn(value: Json | undefined): number[] {
  return typeof value === 'number' || (typeof value === 'string' && /^\d{1,9}$/.test(value)) ? [Number(value)] : [];
}

function latest(generations: readonly number[]): number[] {
  return generations.length > 0 ? [generations.reduce((a, b) => Math.max(a, b))] : [];
}
