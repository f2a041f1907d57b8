import type { KubeObject } from '../model/object.ts';
import type { LogTail } from './trouble/log-tail.ts';

/** What a run reports as it goes. `at` is in milliseconds since the epoch. */
export interface RunEvent {
  readonly type:
    'applied' | 'unchanged' | 'waiting' | 'ready' | 'deleting' | 'gone' | 'kept' | 'released' | 'failed' | 'note';
  readonly at: number;
  readonly object?: KubeObject;
  readonly message?: string;
}

/** One object could not be brought to where it should be. */
export class Failure extends Error {
  readonly object: KubeObject;
  /** The rest of the run goes on, as far as it can without this object. */
  readonly isLocal: boolean;
  readonly log: LogTail | undefined;

  constructor(object: KubeObject, message: string, { isLocal = false, cause, log }: FailureOptions = {}) {
    super(message, { cause });
    this.object = object;
    this.isLocal = isLocal;
    this.log = log;
  }
}

interface FailureOptions {
  readonly isLocal?: boolean;
  readonly cause?: unknown;
  readonly log?: LogTail;
}
