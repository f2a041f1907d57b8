import { maskerOfValues, secretValuesOf, type SecretValue } from '../../kube/secrets/mask.ts';
import type { Problem } from '../../model/problem.ts';
import type { LoadContext } from '../context/load-context.ts';
import { withoutReason } from '../context/trust-boundary.ts';
import { ProgramFailure } from '../programs/program-failure.ts';
import { InvalidSource, renderFailed } from '../result/errors.ts';

/** A renderer's input, which its errors may quote. */
export interface RendererInput {
  readonly files: readonly string[];
  readonly secrets: () => readonly SecretValue[];
  /** Masks what this program is known to quote, whatever it is. */
  readonly redact?: (stderr: string) => string;
}

/** Masks secret values in a failure of Helm or Kustomize. Other errors are returned unchanged. */
export function maskedFailure(
  error: unknown,
  { files, secrets, redact }: RendererInput,
  context: LoadContext,
): unknown {
  if (!(error instanceof ProgramFailure)) return error;
  if (files.some((file) => context.boundary.isOutside(file)))
    return new InvalidSource(error.code, withoutReason(`${error.program} failed`));
  const read = context.options.live?.secrets?.() ?? [];
  const mask = maskerOfValues([...secrets(), ...read.flatMap(secretValuesOf)]);
  return error.masked((stderr) => mask(redact?.(stderr) ?? stderr));
}

/** Builds the error for a renderer's invalid output. `what` names it, such as `what FILE:LINE renders`. */
export function invalidOutput(
  what: string,
  { message }: Problem,
  files: readonly string[],
  context: LoadContext,
): InvalidSource {
  const isOutside = files.some((file) => context.boundary.isOutside(file));
  return renderFailed(isOutside ? withoutReason(`${what} is not valid`) : `${what} is not valid: ${message}`);
}

export function asSecretValue([key, text]: readonly [string, string]): SecretValue {
  return { key, bytes: Buffer.from(text) };
}
