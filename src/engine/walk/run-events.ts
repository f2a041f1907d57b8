import type { KubeObject } from '../../model/object.ts';

/** What a run reports as it goes. `at` is in milliseconds since the epoch. */
export interface RunEvent {
  readonly type:
    'applied' | 'unchanged' | 'waiting' | 'ready' | 'deleting' | 'gone' | 'kept' | 'released' | 'failed' | 'note';
  readonly at: number;
  readonly object?: KubeObject;
  readonly message?: string;
  /**
   * `fails-open`: the object's write or deletion failed, the run goes on, and the next run tries again.
   * `unverified`: it counts as ready, although its status could not be read.
   */
  readonly code?: 'fails-open' | 'unverified';
}

export class ObjectFailure extends Error {
  readonly object: KubeObject;
  /** The rest of the run goes on, as far as it can without this object. */
  readonly isLocal: boolean;
  readonly log: LogTail | undefined;

  constructor(
    object: KubeObject,
    message: string,
    { isLocal = false, cause, log }: ErrorOptions & { isLocal?: boolean; log?: LogTail } = {},
  ) {
    super(message, { cause });
    this.object = object;
    this.isLocal = isLocal;
    this.log = log;
  }
}

export const VANISHED = 'it vanished before its result was seen, so whether it succeeded is unknown';

export interface LogTail {
  readonly pod: string;
  readonly container: string;
  readonly lines: readonly string[];
}
