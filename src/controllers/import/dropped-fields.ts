import type { DroppedField } from '../../controller-runtime/converter.ts';
import { recordAt, saysSomething, valueAt, type Json, type Path } from '../../model/json.ts';

export const UNSUPPORTED = 'it is not supported';
const REVIEW = 'so the Composition is suspended until you have looked at it';

/** Collects the fields that cannot be converted. Some of them change what would be applied. */
export class DroppedFields {
  readonly dropped: DroppedField[] = [];
  needsReview = false;

  note(path: Path, because: string, aspect?: string): void {
    this.dropped.push({ path, because, aspect });
  }

  hold(path: Path, because: string, aspect?: string): void {
    this.note(path, `${because}, ${REVIEW}`, aspect);
    this.needsReview = true;
  }

  /** Holds the Composition for each field of `value` that is set, other than those that were converted. */
  holdOthers(value: Json | undefined, at: Path, converted: readonly string[]): void {
    for (const field of otherFields(value, converted)) this.hold([...at, field], UNSUPPORTED);
  }
}

export function otherFields(value: Json | undefined, known: readonly string[]): string[] {
  return Object.keys(recordAt(value)).filter((field) => !known.includes(field) && saysSomething(valueAt(value, field)));
}
