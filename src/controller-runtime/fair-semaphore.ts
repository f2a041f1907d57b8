import type { Clock } from '../model/clock.ts';
import { cached } from '../model/collections.ts';

/** Beyond the slots, a tenant may have this much slow work under way. Its other work then waits. */
const MOST_SLOW_PER_TENANT = 32;

export interface SlotRequest {
  /** Tenants take turns, however much work each has waiting. */
  readonly tenant: string;
  readonly signal: AbortSignal;
  /** The work has outlasted its turn, and goes on without a slot. */
  readonly onSlow?: () => void;
}

interface Tenant {
  readonly waiting: Set<() => void>;
  running: number;
}

/** Limits how much work runs at once, in such a way that work which hangs holds no other up for longer than a turn. */
export class Slots {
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

  /** Gives what ends the work's claim, which may be called again. Throws the signal's reason if it aborts first. */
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
