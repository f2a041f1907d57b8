import type { DeployerName } from '../../../src/model/stack.ts';
import type { Sketches } from '../sketches.ts';

/** A fault, and the same objects with it cured. Model-labelled. */
interface Variant {
  readonly title: string;
  readonly as: DeployerName;
  /** The one fault, as `briefOf` words it. */
  readonly fault: string;
  /** What the finding must name besides. */
  readonly names: string;
  readonly sketches: (fixed: boolean) => Sketches;
  /** A part of the help. */
  readonly help: string;
}

export function variantsUnder(as: DeployerName) {
  return (title: string, fault: string, names: string, help: string, sketches: Variant['sketches']): Variant => ({
    title,
    as,
    fault,
    names,
    help,
    sketches,
  });
}
