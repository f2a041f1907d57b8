import { isDeepStrictEqual } from 'node:util';
import { isOverQuota, retrying } from '../../cluster/retry.ts';
import { shortened } from '../../model/phrases.ts';
import type { StackId } from '../../model/stack.ts';
import { digestOf } from '../../revision/digest.ts';
import type { Revision } from '../../revision/revision.ts';
import { tally, type EntryState } from '../../revision/state.ts';
import { BRIEF_ATTEMPTS, type Requests } from '../clients/requests.ts';
import {
  contentsRecord,
  FORMAT,
  hasSucceeded,
  manifestParts,
  manifestSlice,
  outerStateSlices,
  packManifests,
  packStates,
  sliceCountFor,
  statePart,
  STATES_PER_SLICE,
  type Head,
  type RevisionRecord,
} from './format.ts';
import { isRecordedIn, type Ledger } from './read-ledger.ts';
import { HELM_COPY, noRoomForLedger, SecretStore, type LedgerData } from './secret-store.ts';

const KEPT_REVISIONS = 10;
/** States are written in batches, because losing some only makes a resumed run repeat work. */
const FLUSH_AFTER = 1000;
const LONGEST_MESSAGE = 500;
const NO_RELEASES = { releases: undefined, secretTexts: undefined };

interface LedgerWriterInput {
  readonly id: StackId;
  readonly manager: Head['manager'];
  readonly ledger: Ledger | undefined;
  readonly revision: Revision;
  readonly states: readonly EntryState[];
  readonly repeats?: number;
  readonly deleting: boolean;
}

export class LedgerWriter {
  readonly states: EntryState[];
  readonly #requests: Requests;
  readonly #store: SecretStore;
  readonly #input: LedgerWriterInput;
  readonly #changedSlices = new Set<number>();
  #head: Head | undefined;
  #stored: Head | undefined;
  #version: string | undefined;
  #lastFlush: Promise<unknown> = Promise.resolve();
  #cancelFlush: (() => void) | undefined;
  #isClosed = false;

  constructor(requests: Requests, input: LedgerWriterInput) {
    this.#requests = requests;
    this.#store = new SecretStore(requests, input.id);
    this.#input = input;
    this.states = [...input.states];
    this.#head = this.#stored = input.ledger?.head;
    this.#version = input.ledger?.version;
  }

  /** Records the revision, or that its teardown has begun. Nothing may be written or deleted before this returns. */
  async begin(): Promise<void> {
    const { ledger, revision, deleting, manager } = this.#input;
    if (!isRecordedIn(ledger, revision)) return this.#commit();
    this.#head = { ...ledger.head, manager, ...(deleting && { deleting, teardown: { outcome: 'started' } }) };
    this.states.forEach((state, index) => {
      if (!isDeepStrictEqual(state, ledger.states[index])) this.#changedSlices.add(sliceOf(index));
    });
    if (deleting) await this.flush();
  }

  /** A field that is `undefined` in `change` is removed. */
  update(index: number, change: EntryState): void {
    const before = this.states[index]!;
    const state = withChange(before, change);
    if (isDeepStrictEqual(state, before)) return;
    this.states[index] = state;
    this.#changedSlices.add(sliceOf(index));
    if (this.#isClosed) return;
    // If this flush fails, the last flush reports the error.
    this.#cancelFlush ??= this.#requests.clients.clock.after(
      FLUSH_AFTER,
      () => void this.flush().catch(() => undefined),
    );
  }

  flush(): Promise<void> {
    this.#cancelFlush?.();
    this.#cancelFlush = undefined;
    const flush = this.#lastFlush.then(() => (this.#isClosed ? undefined : this.#writeChanges()));
    this.#lastFlush = flush.catch(() => undefined);
    return flush;
  }

  /** Records how the run ended, and writes nothing after that. */
  async finish(outcome: RevisionRecord['outcome'], message?: string): Promise<void> {
    const head = this.#head!;
    const ending = { outcome, ...(message && { message: shortened(message, LONGEST_MESSAGE) }) };
    if (head.deleting) this.#head = { ...head, teardown: ending };
    else {
      const { message: _earlier, ...record } = head.revisions.at(-1)!;
      const revisions = head.revisions.with(-1, { ...record, ...ending });
      this.#head = { ...head, revisions, ...(hasSucceeded(outcome) && { installed: true }) };
    }
    await this.flush().finally(() => this.close());
  }

  close(): void {
    this.#isClosed = true;
    this.#cancelFlush?.();
  }

  /** Deletes the ledger. The head is emptied first and deleted last, so an interrupted run leaves a readable ledger. */
  async drop(): Promise<void> {
    this.close();
    await this.#lastFlush;
    if (this.#parts().length > 1) {
      const manifests = packManifests({ ...this.#input.revision, entries: [], rules: [], ...NO_RELEASES });
      const record = { ...this.#head!.revisions.at(-1)!, objects: 0, checksum: digestOf(manifests), slices: 0 };
      await this.#writeHead({ ...this.#head!, revisions: [record] }, { manifests, states: packStates([]) });
    }
    await this.#store.sweep(['head']);
    await this.#store.remove('head');
  }

  async #commit(): Promise<void> {
    const { id, ledger, revision, manager, repeats } = this.#input;
    const manifests = packManifests(revision);
    const earlier = [...(ledger?.head.revisions ?? [])];
    const amended = ledger?.revision.number === revision.number ? earlier.pop() : undefined;
    const record: RevisionRecord = {
      number: revision.number,
      digest: revision.digest,
      operation: revision.operation,
      ...(repeats !== undefined && { repeats }),
      created: new Date(this.#requests.clients.clock.now()).toISOString(),
      outcome: 'started',
      // If only its charts or values change, the revision keeps its time and its outcome.
      ...(amended?.digest === revision.digest && { ...amended, charts: undefined }),
      ...contentsRecord(revision, manifests),
    };
    const slices = manifestParts(record).map((part, index) => ({ part, bytes: manifestSlice(manifests, index) }));
    for (const index of outerStateSlices(this.states.length)) {
      slices.push({ part: statePart(record, index), bytes: this.#packed(index) });
    }
    if (ledger?.inline && !amended) {
      const { inline } = ledger;
      earlier.push({ ...earlier.pop()!, slices: sliceCountFor(inline) || 1 });
      slices.push(...manifestParts(earlier.at(-1)!).map((part, at) => ({ part, bytes: manifestSlice(inline, at) })));
    }
    const dropped = await this.#putSlices(slices);

    const installed = amended ? ledger!.head.installed : revision.operation !== 'install';
    const revisions = bounded([...earlier.filter(({ number }) => !dropped.has(number)), record]);
    this.#head = { format: FORMAT, name: id.name, manager, installed, tally: tally(this.states), revisions };
    await this.#writeHead(this.#head, { manifests: record.slices === 0 ? manifests : null });
    const hasLeftovers =
      !!amended?.slices ||
      revisions.length <= earlier.length ||
      outerStateSlices(ledger?.states.length ?? 0).length > 0;
    if (hasLeftovers) await this.#store.sweep([...this.#parts(), HELM_COPY]);
  }

  /**
   * Writes slices, and deletes the oldest revisions while a quota leaves no room. Returns the deleted revisions'
   * numbers.
   */
  async #putSlices(slices: readonly { part: string; bytes: Buffer }[]): Promise<Set<number>> {
    const dropped = new Set<number>();
    const put = async (): Promise<void> => {
      const results = await Promise.allSettled(slices.map(({ part, bytes }) => this.#store.putSlice(part, bytes)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
    };
    for (;;) {
      try {
        // A quota's usage is updated shortly after a deletion.
        const attempts = dropped.size > 0 ? BRIEF_ATTEMPTS : 1;
        await retrying(put, { clock: this.#requests.clients.clock, attempts, isWorthRetrying: isOverQuota });
        return dropped;
      } catch (error) {
        if (!isOverQuota(error)) throw error;
        const { revisions = [] } = this.#stored ?? {};
        const lastGood = revisions.findLast(({ outcome }) => hasSucceeded(outcome));
        const oldest = revisions.slice(0, -1).find((record) => record !== lastGood);
        if (!oldest || this.#version === undefined) throw noRoomForLedger(this.#input.id, error);
        this.#stored = { ...this.#stored!, revisions: revisions.filter((record) => record !== oldest) };
        this.#version = await this.#store.putHead({ head: Buffer.from(JSON.stringify(this.#stored)) }, this.#version);
        await Promise.all(manifestParts(oldest).map((part) => this.#store.remove(part)));
        dropped.add(oldest.number);
      }
    }
  }

  async #writeChanges(): Promise<void> {
    const head = { ...this.#head!, tally: tally(this.states) };
    const changed = [...this.#changedSlices];
    if (changed.length === 0 && isDeepStrictEqual(head, this.#stored)) return;
    this.#changedSlices.clear();
    const record = head.revisions.at(-1)!;
    try {
      const outer = changed.filter((index) => index > 0);
      await Promise.all(outer.map((index) => this.#store.putSlice(statePart(record, index), this.#packed(index))));
      await this.#writeHead(head);
    } catch (error) {
      for (const index of changed) this.#changedSlices.add(index);
      throw error;
    }
  }

  async #writeHead(head: Head, more?: LedgerData): Promise<void> {
    const data = { head: Buffer.from(JSON.stringify(head)), states: this.#packed(0), ...more };
    this.#version = await this.#store.putHead(data, this.#version);
    this.#stored = head;
  }

  #packed(slice: number): Buffer {
    return packStates(this.states.slice(slice * STATES_PER_SLICE, (slice + 1) * STATES_PER_SLICE));
  }

  #parts(): string[] {
    const { revisions } = this.#head!;
    const states = outerStateSlices(this.states.length).map((index) => statePart(revisions.at(-1)!, index));
    return ['head', ...revisions.flatMap(manifestParts), ...states];
  }
}

function withChange(before: EntryState, change: EntryState): EntryState {
  const state = { ...before, ...change };
  state.error &&= shortened(state.error, LONGEST_MESSAGE);
  state.lastError &&= shortened(state.lastError, LONGEST_MESSAGE);
  return Object.fromEntries(Object.entries(state).filter(([, value]) => value !== undefined));
}

function sliceOf(index: number): number {
  return Math.floor(index / STATES_PER_SLICE);
}

/** Keeps the newest revisions and the last ready one, so that a rollback is possible after many failures. */
function bounded(revisions: readonly RevisionRecord[]): RevisionRecord[] {
  const lastGood = revisions.findLast(({ outcome }) => hasSucceeded(outcome));
  return revisions.filter((record, index) => index >= revisions.length - KEPT_REVISIONS || record === lastGood);
}
