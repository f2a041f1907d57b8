import type { Address } from '../../cluster/port.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { PATCH_MANAGER, type Migration } from '../../kube/managed-fields.ts';
import { mergePatchBetween } from '../../kube/merge-patch.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { failsOpen } from '../../model/eno/annotations.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { recordAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Entry } from '../../revision/entry.ts';
import type { EntryState } from '../../revision/state.ts';
import { runOf } from '../../revision/task-runs.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import type { AdoptPolicy } from '../adopt/ownership-checker.ts';
import type { Requests, SendOptions } from '../clients/requests.ts';
import type { LedgerWriter } from '../ledger/ledger-writer.ts';
import type { PodFailureDetector } from '../monitor/pod-failure-detector.ts';
import type { ReadinessChecker } from '../monitor/readiness-checker.ts';
import type { StackWatcher } from '../monitor/stack-watcher.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { maskedMessageOf, sentenceMaskerFor } from '../prepare/run-maskers.ts';
import type { RunEvent } from '../walk/run-events.ts';
import { warningsAbout, type WarningListener } from '../write/server-warnings.ts';

/** What a run may do to objects and fields that the stack does not own, and what it takes for ready. */
export interface ApplyPolicy {
  readonly adopt?: AdoptPolicy;
  readonly forceConflicts?: boolean;
  /** An object whose status cannot be read is waited for. */
  readonly requireVerified?: boolean;
  /** Other managers' fields that the stack takes over, so that those that it does not declare are removed. */
  readonly migration?: Migration;
}

interface RunServices extends WarningListener {
  readonly prepared: PreparedRun;
  readonly requests: Requests;
  readonly observer: StackWatcher;
  readonly ledgerWriter: LedgerWriter;
  readonly readiness: ReadinessChecker;
  readonly detector?: PodFailureDetector;
  readonly policy: ApplyPolicy;
  /** Aborts when the walk ends. */
  readonly signal: AbortSignal;
  readonly onEvent?: (event: RunEvent) => void;
}

/** State shared by all applies and deletes of one run: clients, the ledger writer, and each object's wait reason. */
export class RunContext {
  readonly services: RunServices;
  readonly reasons = new Map<KubeObject, string>();
  readonly #places: ReadonlyMap<KubeObject, number>;

  constructor(services: RunServices) {
    this.services = services;
    this.#places = new Map(services.prepared.revision.entries.map(({ object }, index) => [object, index]));
  }

  placeOf({ object }: Pick<ObjectLifecycle, 'object'>): number {
    return this.#places.get(object)!;
  }

  entryOf(lifecycle: ObjectLifecycle): Entry {
    return this.services.prepared.revision.entries[this.placeOf(lifecycle)]!;
  }

  stateOf(lifecycle: Pick<ObjectLifecycle, 'object'>): EntryState {
    return this.services.ledgerWriter.states[this.placeOf(lifecycle)]!;
  }

  record(lifecycle: Pick<ObjectLifecycle, 'object'>, change: EntryState): void {
    this.services.ledgerWriter.update(this.placeOf(lifecycle), change);
  }

  recordUnapplied(lifecycle: ObjectLifecycle, fields: UnappliedField[] | undefined): void {
    this.record(lifecycle, { unapplied: fields?.length ? fields : undefined });
  }

  runOf(lifecycle: ObjectLifecycle): string | undefined {
    const { revision, testRun } = this.services.prepared;
    const run = runOf(lifecycle, revision, this.placeOf(lifecycle));
    return run && testRun ? `${run}/${testRun}` : run;
  }

  /** Returns the masked message of an error that an object's fail-open annotation tolerates, and throws any other. */
  tolerate(object: KubeObject, error: unknown): string {
    if (!failsOpen(object) || this.services.signal.aborted) throw error;
    return maskedMessageOf(this.services.prepared, error, object);
  }

  /** Merge-patches exactly that version of `live` to `next`, or fails with a conflict. It sends no empty patch. */
  async patchTo(about: KubeObject, address: Address, live: LiveObject, next: JsonObject): Promise<LiveObject> {
    const changes = mergePatchBetween(live, next);
    if (Object.keys(changes).length === 0) return live;
    // The stack that owns a Patch's target must see the change as another manager's.
    const options = isPatch(about) ? { manager: PATCH_MANAGER } : {};
    const metadata = { ...recordAt(changes, 'metadata'), resourceVersion: live.metadata.resourceVersion };
    const sending = this.about(about);
    return this.services.requests.send(
      (cluster) => cluster.patch(address, { ...changes, metadata }, { ...options, onWarning: sending.onWarning }),
      sending,
    );
  }

  now(): string {
    return formatTimestamp(this.services.requests.clients.clock.now());
  }

  report(type: RunEvent['type'], object: KubeObject, message?: string, code?: RunEvent['code']): void {
    if (type !== 'waiting') this.reasons.delete(object);
    this.services.onEvent?.({
      type,
      object,
      message,
      at: this.services.requests.clients.clock.now(),
      ...(code && { code }),
    });
  }

  waiting(object: KubeObject, reason: string): void {
    const masked = sentenceMaskerFor(this.services.prepared)(reason);
    if (this.reasons.get(object) === masked) return;
    this.reasons.set(object, masked);
    this.report('waiting', object, masked);
  }

  /**
   * Returns the options for a request about an object. An error that is being retried shows as the object's wait
   * reason.
   */
  about(object: KubeObject): SendOptions {
    const brief = failsOpen(object) && this.services.prepared.operation !== 'delete';
    return {
      about: object,
      brief,
      onWarning: warningsAbout(this.services.prepared, object, this.services),
      onRetry: (error) => this.waiting(object, maskedMessageOf(this.services.prepared, error, object)),
    };
  }
}

export interface WriteResult {
  readonly live: LiveObject;
  readonly address: Address;
  readonly wasUnchanged: boolean;
  /** The fingerprint for the ledger, if it differs from that of a plain apply of the manifest. */
  readonly fingerprint?: string;
}
