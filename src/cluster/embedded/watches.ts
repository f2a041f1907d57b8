import type { LiveObject } from '../../kube/live-object.ts';
import { cached, pushTo } from '../../model/collections.ts';
import { typeOf } from '../../model/object.ts';
import { ApiError, type Collection } from '../port.ts';
import { isSelected, namespaceOf, type StoreChange } from './store.ts';

interface StoreWatchEvent {
  readonly type: StoreChange['event'];
  readonly object: LiveObject;
}

interface Watcher {
  readonly type: string;
  offer(change: StoreChange): void;
  end(): void;
}

export class Watches {
  private readonly history = new Map<string, StoreChange[]>();
  /** By type, namespace and name, so that a change costs nothing to the watches of other objects. */
  private readonly watchers = new Map<string, Set<Watcher>>();
  private compacted = 0;

  publish(change: StoreChange): void {
    pushTo(this.history, change.type, change);
    const { namespace, name } = change.object.metadata;
    for (const scope of namespace ? ['', namespace] : ['']) {
      for (const key of [`${change.type}|${scope}|`, `${change.type}|${scope}|${name}`]) {
        this.watchers.get(key)?.forEach((watcher) => watcher.offer(change));
      }
    }
  }

  /** Ends the watches of one type, or all watches, once they have yielded their pending events. */
  drop(type?: string): void {
    for (const watchers of this.watchers.values()) {
      for (const watcher of watchers) if (type === undefined || watcher.type === type) watcher.end();
    }
  }

  compact(revision: number): void {
    this.compacted = revision;
    this.history.clear();
  }

  /** Yields `initial`, and then the changes after a revision. */
  async *follow(
    collection: Collection,
    after: number,
    initial: StoreWatchEvent[],
    signal: AbortSignal,
  ): AsyncGenerator<StoreWatchEvent> {
    if (after < this.compacted) {
      throw new ApiError(410, 'Expired', `too old resource version: ${after} (${this.compacted})`);
    }
    const [type, namespace] = [typeOf(collection.type), namespaceOf(collection)];
    const key = `${type}|${namespace}|${collection.fields?.['metadata.name'] ?? ''}`;
    const watchers = cached(this.watchers, key, () => new Set<Watcher>());
    const pending = [...initial];
    let wake: (() => void) | undefined;
    const offer = (change: StoreChange): void => {
      if (namespace !== '' && change.object.metadata.namespace !== namespace) return;
      const event = watchEventOf(collection, change);
      if (!event) return;
      pending.push(event);
      wake?.();
    };
    const end = (): void => {
      watchers.delete(watcher);
      wake?.();
    };
    const watcher = { type, offer, end };
    const history = this.history.get(type) ?? [];
    const seen = history.findLastIndex(({ object }) => Number(object.metadata.resourceVersion) <= after);
    history.slice(seen + 1).forEach(offer);
    watchers.add(watcher);
    signal.addEventListener('abort', end);
    try {
      while (!signal.aborted && (pending.length > 0 || watchers.has(watcher))) {
        if (pending.length === 0) await new Promise<void>((resolve) => (wake = resolve));
        for (const event of pending.splice(0)) if (!signal.aborted) yield event;
      }
    } finally {
      end();
      signal.removeEventListener('abort', end);
    }
  }
}

/** To a watch, an object that enters its selection is added, and one that leaves it is deleted as it last matched. */
function watchEventOf(collection: Collection, { event, object, previous }: StoreChange): StoreWatchEvent | undefined {
  const matched = previous !== undefined && isSelected(collection, previous);
  if (event !== 'DELETED' && isSelected(collection, object)) return { type: matched ? 'MODIFIED' : 'ADDED', object };
  if (!matched) return undefined;
  const { resourceVersion } = object.metadata;
  return { type: 'DELETED', object: { ...previous, metadata: { ...previous.metadata, resourceVersion } } };
}
