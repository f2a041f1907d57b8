import { maskerOfValues, secretValuesOf, type SecretValue } from '../../kube/secrets/mask.ts';
import type { Problem } from '../../model/problem.ts';
import type { Reading } from '../context/load-context.ts';
import { withheld } from '../context/trust-boundary.ts';
import { ProgramFailure } from '../programs/program-failure.ts';
import { Broken, renderFailed } from '../result/errors.ts';

/** A renderer's input, which its errors may quote. */
export interface Quotable {
  readonly files: readonly string[];
  readonly secrets: () => readonly SecretValue[];
  /** Masks what this program is known to quote, whatever it is. */
  readonly redact?: (stderr: string) => string;
}

/** Masks secret values in a failure of Helm or Kustomize. Other errors are returned unchanged. */
export function presentableFailure(error: unknown, { files, secrets, redact }: Quotable, context: Reading): unknown {
  if (!(error instanceof ProgramFailure)) return error;
  if (files.some((file) => context.boundary.isOutside(file)))
    return new Broken(error.code, withheld(`${error.program} failed`));
  const read = context.options.live?.secrets?.() ?? [];
  const mask = maskerOfValues([...secrets(), ...read.flatMap(secretValuesOf)]);
  return error.masked((stderr) => mask(redact?.(stderr) ?? stderr));
}

/** Builds the error for a renderer's invalid output. `what` names it, such as `what FILE:LINE renders`. */
export function invalidOutput(what: string, { message }: Problem, files: readonly string[], context: Reading): Broken {
  const isOutside = files.some((file) => context.boundary.isOutside(file));
  return renderFailed(isOutside ? withheld(`${what} is not valid`) : `${what} is not valid: ${message}`);
}

export function asSecretValue([key, text]: readonly [string, string]): SecretValue {
  return { key, bytes: Buffer.from(text) };
}
