import type { RequestOptions } from '../../cluster/port.ts';
import { withoutSecrets } from '../../kube/secrets/maskers.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { maskerFor } from '../prepare/run-maskers.ts';

export interface WarningListener {
  /** Receives each warning that the server gives for a write, a dry run or a deletion, with Secret values masked. */
  readonly onWarning?: (object: KubeObject, text: string) => void;
}

/** A warning may quote the object that was sent, as a refusal may, so it is masked in the same way. */
export function warningsAbout(
  prepared: PreparedRun,
  object: KubeObject,
  { onWarning }: WarningListener,
): RequestOptions['onWarning'] {
  return onWarning && ((text) => onWarning(object, maskerFor(prepared)(withoutSecrets(text, object))));
}

/** Passes on each text once: a dry run and its write get the same warning, and so may a hundred objects. */
export function onceEach(report: (message: string) => void): NonNullable<WarningListener['onWarning']> {
  const seen = new Set<string>();
  return (object, text) => {
    if (!seen.has(text)) report(`${fullNameOf(object)}: ${text}`);
    seen.add(text);
  };
}
