import type { Address, Cluster } from '../../cluster/port.ts';
import { withShardLabel } from '../../controller-runtime/shard.ts';
import { isHook } from '../../deployers/tideway/hook-annotations.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { explainUnfinished, type RunExplanation } from '../../engine/explain-unfinished.ts';
import type { OperationOptions } from '../../engine/operations.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import type { RunOutcome, RunView } from '../../engine/run.ts';
import { unverifiedObjects } from '../../engine/unverified.ts';
import type { RunEvent } from '../../engine/walk/run-events.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { affectedObjectOf, isPatch, patchFinder } from '../../model/eno/patch.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { isOwnedByStack } from '../../revision/ownership.ts';
import { tally } from '../../revision/state.ts';
import type { AwaitedResource } from '../api/types.ts';
import { engineClients } from '../context/apply-request.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { hasLedgerChecksum, recordLedgerChecksum, type RecordedRevision } from '../context/ledger-checksum.ts';
import { statusMessage } from '../context/status-messages.ts';
import type { TenantClient } from '../context/tenant-clients.ts';

const MOST_WAITS_NAMED = 5;
const MOST_UNVERIFIED_NAMED = 20;

interface EngineRunCallbacks {
  /** Called when the revision is in the ledger and no object has been written yet. */
  readonly onRecorded?: (recorded: RecordedRevision) => void;
  readonly onWaiting?: () => void;
}

export interface EngineRunResult extends RunOutcome {
  /** The run continued past a refused write, which must be retried. */
  readonly hasFailedOpen: boolean;
}

/**
 * One apply or delete for a Composition. It gives the engine its clients, and passes the results on to the status and
 * the drift detector.
 */
export class EngineRun {
  readonly clients: Clients;
  readonly #context: CompositionContext;
  readonly #state: CompositionState;
  readonly #client: TenantClient;
  readonly #signal: AbortSignal;
  /** The objects that this run has applied or found unchanged, by key, as they were at that moment. */
  readonly #applied = new Map<string, LiveObject>();
  #view: RunView | undefined;
  #cancelReport: (() => void) | undefined;
  #skipsReads: boolean;
  #isOver = false;
  #hasFailedOpen = false;

  constructor(context: CompositionContext, state: CompositionState, client: TenantClient, signal: AbortSignal) {
    const { cluster, clock, shard } = context.runtime;
    // A first install skips the GET of objects that the informers have not seen. If one exists, its creation conflicts.
    // A Patch meets no such conflict, so a stack with one always reads.
    const hasPatch = state.output?.desired.entries.some(({ object }) => isPatch(object));
    this.#skipsReads = !hasLedgerChecksum(context, state) && !hasPatch && !state.output?.fromCluster?.predecessor;
    const skipping = (real: Cluster, isFree: (address: Address) => boolean): Cluster => ({
      ...withShardLabel(real, shard),
      get: (address) => (this.#skipsReads && isFree(address) ? Promise.resolve(undefined) : real.get(address)),
    });
    const target = skipping(client.cluster, (address) => context.drift.isFree(client, address));
    const destination = (name: string | undefined): Cluster | undefined => (name === undefined ? target : undefined);
    const seesAllLedgers = !context.otherShards.exist;
    const home = skipping(cluster, ({ namespace, name }) => seesAllLedgers && context.ledgers.lacks(namespace, name));
    this.clients = { ...engineClients(home, clock), destination };
    this.#context = context;
    this.#state = state;
    this.#client = client;
    this.#signal = signal;
  }

  options({ onRecorded, onWaiting }: EngineRunCallbacks): OperationOptions {
    let recorded: RecordedRevision;
    return {
      manager: 'controller',
      forceConflicts: true,
      migration: this.#context.settings.migration,
      signal: this.#signal,
      approve: async (prepared) => {
        this.#signal.throwIfAborted();
        this.#skipsReads = false;
        recorded = await recordLedgerChecksum(this.#context, this.#state, prepared);
        this.#skipUnwritten(prepared);
      },
      onWalk: (view) => {
        this.#view = view;
        this.#context.drift.forget(this.#state);
        onRecorded?.(recorded);
      },
      onEvent: (event) => {
        if (event.type === 'waiting') onWaiting?.();
        this.#onEvent(event);
      },
    };
  }

  async finish(outcome: RunOutcome): Promise<EngineRunResult> {
    this.close();
    const result = { ...outcome, hasFailedOpen: this.#hasFailedOpen };
    if (outcome.result === 'interrupted') return result;
    const error = outcome.result === 'failed' ? statusMessage(outcome.message ?? 'it failed') : undefined;
    await this.#watchApplied(outcome, true);
    this.#report(outcome, outcome.explanation, error);
    const { current } = this.#state;
    if (outcome.result === 'ready' && current) current.ready ??= formatTimestamp(this.clients.clock.now());
    return result;
  }

  close(): void {
    this.#isOver = true;
    this.#cancelReport?.();
  }

  #onEvent({ type, object, message, code }: RunEvent): void {
    const { runtime, queues } = this.#context;
    const state = this.#state;
    if (type === 'applied' || type === 'unchanged') this.#noteApplied(object!);
    if (type === 'applied') state.unwritten.delete(object!.key);
    if (code === 'fails-open' && object) {
      this.#hasFailedOpen = true;
      runtime.events.record(state.composition, 'Warning', 'FailedOpen', `${nameOf(object)}: ${message}`);
    } else if (code === 'unverified' && object) {
      const advice = 'Say when it is ready with the annotation tideway.dev/ready-when.';
      runtime.events.record(state.composition, 'Warning', 'Unverified', `${nameOf(object)}: ${message}. ${advice}`);
    } else if (type === 'released' || type === 'kept') {
      const reason = type === 'kept' ? 'Kept' : 'FinalizerReleased';
      runtime.events.record(state.composition, 'Normal', reason, `${nameOf(object!)}: ${message}`);
    }
    const view = this.#view;
    if (!view || this.#isOver) return;
    // A report takes time in proportion to the stack, so a large stack reports less often.
    const pause = Math.min(200 + view.states.length, 2000);
    this.#cancelReport ??= runtime.clock.after(pause, () => {
      this.#cancelReport = undefined;
      if (this.#signal.aborted || view.reasons.size === 0) return;
      this.#report(view, explainUnfinished(view), undefined);
      this.#watchApplied(view, false).catch(() => undefined);
      queues.decisions.add(state.key);
    });
  }

  /** Saves the object as applied, before watch events replace it with what another manager writes. */
  #noteApplied(object: KubeObject): void {
    const { found } = this.#view!.prepared;
    const live = found.get(affectedObjectOf(object).key);
    if (!live) return;
    if (!isPatch(object)) return void this.#applied.set(object.key, live);
    // What the stack's own Patch has changed is not drift.
    for (const [key, { metadata }] of this.#applied)
      if (metadata.uid === live.metadata.uid) this.#applied.set(key, live);
  }

  #report(view: RunView, explanation: RunExplanation | undefined, error: string | undefined): void {
    const counts = { ...tally(view.states) };
    const named = ({ object, reason }: { object: KubeObject; reason: string }): AwaitedResource => {
      const { group, kind, namespace, name } = object;
      return { group, kind, namespace, name, reason: statusMessage(reason) };
    };
    const waitingFor = explanation?.holdups.slice(0, MOST_WAITS_NAMED).map(named);
    const unverified = unverifiedObjects(view).slice(0, MOST_UNVERIFIED_NAMED).map(named);
    const state = this.#state;
    state.progress = { counts, waitingFor, unverified, error };
    if (state.current && counts.reconciled === counts.total && !state.isTearingDown) {
      state.current.reconciled ??= formatTimestamp(this.clients.clock.now());
    }
  }

  /** Starts drift detection for what is applied so far, so that it is repaired while the run waits for the rest. */
  async #watchApplied({ prepared, states }: RunView, isOver: boolean): Promise<void> {
    const { drift } = this.#context;
    const state = this.#state;
    const requests = new Requests(this.clients);
    const patchOf = patchFinder(prepared.revision.entries.map(({ object }) => object));
    for (const [index, { object, tombstone }] of prepared.revision.entries.entries()) {
      const live = this.#applied.get(object.key);
      if (!live || tombstone) continue;
      const applied = { live, fingerprint: states[index]!.fingerprint };
      // Hooks and Jobs are never recreated within a revision.
      if (isHook(object) || object.type === 'Job.batch') continue;
      if (isPatch(object) || (!isOver && (patchOf(object) || drift.has(state, object)))) continue;
      const address = await requests.addressOf(object, 'own');
      if (this.#signal.aborted || state.isTearingDown) return;
      if (address && isOwnedByStack(live, prepared.id))
        drift.expect(state, this.#client, address.type, object, applied);
    }
  }

  /** Treats objects that no run could write as absent, so that a forbidden GET does not block their removal. */
  #skipUnwritten({ ledger, found, revision, operation }: PreparedRun): void {
    const { unwritten } = this.#state;
    // Only a run that finished has recorded everything that it wrote.
    if (ledger && !ledger.head.deleting && ledger.head.revisions.at(-1)!.outcome !== 'started') {
      ledger.revision.entries.forEach(({ object, existed }, index) => {
        if (!existed && !ledger.states[index]!.reconciled && !found.has(object.key)) unwritten.add(object.key);
      });
    }
    for (const { object, tombstone } of revision.entries) {
      if (found.has(object.key)) unwritten.delete(object.key);
      else if ((tombstone || operation === 'delete') && unwritten.has(object.key)) found.record(object, undefined);
    }
  }
}
