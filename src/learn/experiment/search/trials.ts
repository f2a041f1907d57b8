// What the search asks of a cluster. It knows objects by number, and does no I/O of its own.
import type { EventId } from '../../../model/graph.ts';

export const appliedEvent = (object: number): EventId => 2 * object;
export const readyEvent = (object: number): EventId => 2 * object + 1;
export const objectOf = (event: EventId): number => event >> 1;
export const isReadyEvent = (event: EventId): boolean => event % 2 === 1;

/** An install from nothing, without some of the objects. */
export interface InstallTrial {
  readonly withheld: readonly number[];
  /** The trial waits for these. */
  readonly watched: readonly EventId[];
  /** If something sticks, the withheld objects are then applied. */
  readonly givesBack: boolean;
  /** The trial waits longer than usual, since it is to tell a need from slowness. */
  readonly isPatient: boolean;
}

export interface InstallResult {
  /** When each event happened, while the objects were withheld. */
  readonly times: ReadonlyMap<EventId, number>;
  /** The events that happened once they were given back. */
  readonly unstuck: ReadonlySet<EventId>;
}

/** From a full install, some objects are removed, and then the subject is deleted. */
export interface DeletionTrial {
  readonly subject: number;
  readonly removed: readonly number[];
  /** If the subject sticks, these are removed too. Without them, `removed` is given back. */
  readonly removedLater?: readonly number[];
  readonly isPatient: boolean;
}

export type DeletionResult = 'gone' | 'unstuck' | 'stuck';

export interface Trials {
  install(trial: InstallTrial): Promise<InstallResult>;
  delete(trial: DeletionTrial): Promise<DeletionResult>;
}

export type Step = 'apply' | 'ready' | 'delete';

/** The subject needs any one of the targets. Both halves of that were seen, in two trials. */
export interface FoundNeed {
  readonly subject: number;
  readonly to: Step;
  readonly targets: readonly number[];
  readonly state: 'exists' | 'ready' | 'gone';
}

/** The subject stuck, but no need could be confirmed. */
export interface Undecided {
  readonly subject: number;
  readonly to: Step;
  /** What it stuck without, if that was narrowed down. */
  readonly without: readonly number[];
}
