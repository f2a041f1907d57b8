import type { Clock } from '../model/clock.ts';
import { cached } from '../model/collections.ts';

/** A tenant may run this many slow tasks on top of the slots. Its other tasks then wait. */
const MOST_SLOW_PER_TENANT = 32;

export interface SlotRequest {
  /** Tenants take turns, however much work each has waiting. */
  readonly tenant: string;
  readonly signal: AbortSignal;
  /** Called when the work has used up its turn and continues without a slot. */
  readonly onSlow?: () => void;
}

interface Tenant {
  readonly waiting: Set<() => void>;
  running: number;
}

/**
 * A semaphore that serves tenants round-robin. A slot is freed after one turn, so work that hangs blocks nobody for
 * long.
 */
export class FairSemaphore {
  readonly #clock: Clock;
  readonly #count: number;
  readonly #turn: number;
  /** The tenant that was served longest ago comes first. */
  readonly #tenants = new Map<string, Tenant>();
  #taken = 0;

  /** `turn` is the milliseconds for which work keeps its slot. */
  constructor(clock: Clock, count: number, turn: number) {
    this.#clock = clock;
    this.#count = count;
    this.#turn = turn;
  }

  async run<T>(request: SlotRequest, work: () => Promise<T>): Promise<T> {
    const release = await this.take(request);
    return work().finally(release);
  }

  /** Resolves to an idempotent function that releases the slot. Rejects with the signal's reason if it aborts first. */
  take({ tenant: name, signal, onSlow }: SlotRequest): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const tenant = cached(this.#tenants, name, () => ({ waiting: new Set<() => void>(), running: 0 }));
      const start = (): void => {
        signal.removeEventListener('abort', giveUp);
        resolve(this.#occupy(tenant, onSlow));
      };
      const giveUp = (): void => {
        tenant.waiting.delete(start);
        reject(signal.reason as Error);
      };
      signal.addEventListener('abort', giveUp);
      tenant.waiting.add(start);
      this.#dispatch();
    });
  }

  #occupy(tenant: Tenant, onSlow: (() => void) | undefined): () => void {
    let state: 'in slot' | 'slow' | 'ended' = 'in slot';
    this.#taken++;
    tenant.running++;
    const cancelTurn = this.#clock.after(this.#turn, () => {
      state = 'slow';
      this.#taken--;
      onSlow?.();
      this.#dispatch();
    });
    return () => {
      if (state === 'ended') return;
      if (state === 'in slot') this.#taken--;
      state = 'ended';
      tenant.running--;
      cancelTurn();
      this.#dispatch();
    };
  }

  #dispatch(): void {
    // A tenant that is served moves to the end, where this loop meets it again.
    for (const [name, tenant] of this.#tenants) {
      if (this.#taken >= this.#count) return;
      const [start] = tenant.waiting;
      if (!start && tenant.running === 0) this.#tenants.delete(name);
      if (!start || tenant.running >= this.#count + MOST_SLOW_PER_TENANT) continue;
      tenant.waiting.delete(start);
      this.#tenants.delete(name);
      this.#tenants.set(name, tenant);
      start();
    }
  }
}
