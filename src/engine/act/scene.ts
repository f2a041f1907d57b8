import type { Life } from '../../graph/lifecycle.ts';
import type { Migration } from '../../kube/managed-fields.ts';
import { failsOpen } from '../../model/eno/annotations.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Entry } from '../../revision/entry.ts';
import type { State } from '../../revision/state.ts';
import type { RunEvent } from '../events.ts';
import type { Judge } from '../judge.ts';
import type { Recorder } from '../ledger/recorder.ts';
import { maskedMessageOf, sentenceMaskerFor } from '../masker.ts';
import type { Adoption } from '../prepare/ownership.ts';
import type { Prepared } from '../prepare/prepared.ts';
import type { Requests, Sending } from '../requests.ts';
import type { Sentinel } from '../trouble/sentinel.ts';
import type { Observer } from './observer.ts';

/** What a run may do beyond its own objects and fields. */
export interface Licence {
  readonly adopt?: Adoption;
  readonly forceConflicts?: boolean;
  /** Fields of other managers that become the stack's own, so that those it does not declare are removed. */
  readonly migration?: Migration;
}

export interface Tools {
  readonly prepared: Prepared;
  readonly requests: Requests;
  readonly observer: Observer;
  readonly recorder: Recorder;
  readonly judge: Judge;
  readonly sentinel?: Sentinel;
  readonly licence: Licence;
  /** Aborts when the walk ends. */
  readonly signal: AbortSignal;
  readonly onEvent?: (event: RunEvent) => void;
}

/** What every act of one walk shares, and the books that they keep together. */
export class Scene {
  readonly tools: Tools;
  /** What each object is waiting for just now. */
  readonly reasons = new Map<KubeObject, string>();
  readonly #places: ReadonlyMap<KubeObject, number>;

  constructor(tools: Tools) {
    this.tools = tools;
    this.#places = new Map(tools.prepared.revision.entries.map(({ object }, index) => [object, index]));
  }

  placeOf({ object }: Pick<Life, 'object'>): number {
    return this.#places.get(object)!;
  }

  entryOf(life: Life): Entry {
    return this.tools.prepared.revision.entries[this.placeOf(life)]!;
  }

  stateOf(life: Pick<Life, 'object'>): State {
    return this.tools.recorder.states[this.placeOf(life)]!;
  }

  record(life: Pick<Life, 'object'>, change: State): void {
    this.tools.recorder.update(this.placeOf(life), change);
  }

  now(): string {
    return new Date(this.tools.requests.site.clock.now()).toISOString().replace(/\.\d+/, '');
  }

  report(type: RunEvent['type'], object: KubeObject, message?: string): void {
    if (type !== 'waiting') this.reasons.delete(object);
    this.tools.onEvent?.({ type, object, message, at: this.tools.requests.site.clock.now() });
  }

  waiting(object: KubeObject, reason: string): void {
    const masked = sentenceMaskerFor(this.tools.prepared)(reason);
    if (this.reasons.get(object) === masked) return;
    this.reasons.set(object, masked);
    this.report('waiting', object, masked);
  }

  /** For requests about an object, so that a refusal that is being retried shows as what it waits for. */
  about(object: KubeObject): Sending {
    const brief = failsOpen(object) && this.tools.prepared.operation !== 'delete';
    return {
      about: object,
      brief,
      onRetry: (error) => this.waiting(object, maskedMessageOf(this.tools.prepared, error, object)),
    };
  }
}
