import { hasStatus } from '../../cluster/port.ts';
import { cached } from '../../model/collections.ts';
import type { LiveObject } from '../../model/live-object.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { readLedger, UnreadableLedger } from '../ledger/read.ts';
import { bearsMark, markOf, stackMarkedOn } from '../marks.ts';
import type { Requests } from '../requests.ts';
import type { StackId } from '../site.ts';

/** Decides whether a stack may write an object that is already there. */
export class Ownership {
  readonly #requests: Requests;
  readonly #id: StackId;
  readonly #adopts: boolean;
  readonly #claims = new Map<string, Promise<(object: KubeObject) => boolean>>();

  constructor(requests: Requests, id: StackId, adopts: boolean) {
    this.#requests = requests;
    this.#id = id;
    this.#adopts = adopts;
  }

  async objectionTo(object: KubeObject, live: LiveObject): Promise<string | undefined> {
    if (bearsMark(live, this.#id)) return undefined;
    const other = stackMarkedOn(live);
    if (other && (await cached(this.#claims, markOf(other), () => this.#claimsOf(other)))(object)) {
      const release = `\`tideway forget ${other.name} -n ${other.namespace}\``;
      return `${fullNameOf(object)} belongs to stack ${markOf(other)}; take it out of that stack with tideway.dev/keep, or run ${release}`;
    }
    if (this.#adopts || (!other && isMadeByKubernetes(object))) return undefined;
    return `${fullNameOf(object)} exists and is not part of this stack; pass --adopt to take it over`;
  }

  async #claimsOf(other: StackId): Promise<(object: KubeObject) => boolean> {
    try {
      const ledger = await readLedger(this.#requests, other);
      const claimed = ledger?.revision.entries.filter((_, index) => !ledger.states[index]!.kept) ?? [];
      const keys = new Set(claimed.map(({ object }) => object.key));
      return ({ key }) => keys.has(key);
    } catch (error) {
      if (error instanceof UnreadableLedger || hasStatus(error, 403)) return () => true;
      throw error;
    }
  }
}

/** It appears by itself in each new Namespace, so a stack that declares it could never come first. */
function isMadeByKubernetes({ type, name }: KubeObject): boolean {
  return type === 'ServiceAccount' && name === 'default';
}
