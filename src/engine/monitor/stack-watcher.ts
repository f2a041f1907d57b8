import { Informer, isLater } from '../../cluster/informer.ts';
import { hasStatus, type Address } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { STACK_LABEL } from '../../revision/ownership.ts';
import type { Requests } from '../clients/requests.ts';

interface ObjectListener {
  /** The listener reads nothing but `metadata`. */
  readonly metadataOnly?: boolean;
  /** Called with each newer version of the object, and last with `undefined` once that uid is gone. */
  onChange(live: LiveObject | undefined): void;
  /** The server refuses the watch. */
  onError(error: unknown): void;
}

/** One watch, shared by all that wait for objects of one kind in one namespace. */
interface SharedWatch {
  readonly informer: Informer;
  readonly opened: Promise<void>;
  /** The last version of each object that has left the watch, by uid. A Job may finish and go before anyone asks. */
  readonly departed: Map<string, LiveObject>;
  /** Called when the kind is no longer served. */
  readonly onKindGone: Set<() => void>;
}

/** Watches a stack's objects, with one informer per kind and namespace that starts when something first waits there. */
export class StackWatcher {
  readonly #requests: Requests;
  readonly #label: string;
  readonly #signal: AbortSignal;
  readonly #watches = new Map<string, SharedWatch>();

  constructor(requests: Requests, label: string, signal: AbortSignal) {
    this.#requests = requests;
    this.#label = label;
    this.#signal = signal;
  }

  /** Resolves once the watch is open, so that a Job which is created next and deletes itself is not missed. */
  open(about: KubeObject, address: Address): Promise<void> {
    return this.#watchFor(about, address, true).opened;
  }

  /** Reports what happens to an object after the version `known`. Returns a function that stops the reports. */
  watch(about: KubeObject, address: Address, known: LiveObject, watcher: ObjectListener): () => void {
    let isOver = false;
    let unsubscribe: () => void;
    const onError = (error: unknown): unknown => isOver || watcher.onError(error);
    const subscribe = (from: LiveObject): void => {
      const byLabel = from.metadata.labels?.[STACK_LABEL] === this.#label;
      const shared = this.#watchFor(about, address, byLabel, watcher.metadataOnly);
      const onChange = (live: LiveObject | undefined): unknown => isOver || watcher.onChange(live);
      unsubscribe = subscribeTo(shared, from, { onChange, onError }, () => void confirm().catch(onError));
    };
    // An object also leaves a watch when it loses its label, so only a GET can tell that it is gone.
    const confirm = async (): Promise<void> => {
      unsubscribe();
      const live = isOver ? undefined : await this.#requests.send((cluster) => cluster.get(address), { about });
      const isSame = live?.metadata.uid === known.metadata.uid;
      if (!isOver) watcher.onChange(isSame ? live : undefined);
      if (!isOver && isSame) subscribe(live);
    };
    subscribe(known);
    return () => {
      isOver = true;
      unsubscribe();
    };
  }

  #watchFor(
    about: KubeObject,
    { type, namespace, name }: Address,
    byLabel: boolean,
    metadataOnly = false,
  ): SharedWatch {
    const key = [about.cluster, about.type, type.version, namespace, byLabel ? '' : name].join();
    // A watch of whole objects serves every listener.
    return cached(this.#watches, metadataOnly && !this.#watches.has(key) ? `${key},metadata` : key, () => {
      const selector = byLabel ? { labels: { [STACK_LABEL]: this.#label } } : { fields: { 'metadata.name': name } };
      const collection = { type, namespace: (type.namespaced && namespace) || undefined, metadataOnly, ...selector };
      const informer = new Informer(type);
      const [departed, onKindGone] = [new Map<string, LiveObject>(), new Set<() => void>()];
      informer.onChange((before, after, event) => {
        if (before && before.metadata.uid !== after?.metadata.uid) {
          departed.set(before.metadata.uid, after ? before : (event ?? before));
        }
      });
      const opened = new Promise<void>((resolve) => {
        const onError = (error: unknown): void => {
          if (isTransient(error)) return;
          resolve();
          if (hasStatus(error, 404)) for (const onLost of [...onKindGone]) onLost();
          else informer.refuse(error);
        };
        const options = { clock: this.#requests.clients.clock, signal: this.#signal, onError };
        void informer.start(this.#requests.clusterOf(about), collection, options).then(resolve);
      });
      return { informer, opened, departed, onKindGone };
    });
  }
}

/** Calls `onLost` when the object has left the watch, which does not prove that it is gone. */
function subscribeTo(shared: SharedWatch, known: LiveObject, watcher: ObjectListener, onLost: () => void): () => void {
  const { informer, departed, onKindGone } = shared;
  const { uid, name, namespace = '' } = known.metadata;
  let version = known.metadata.resourceVersion;
  const check = (): void => {
    if (!onKindGone.has(onLost)) return;
    if (informer.refusal) return watcher.onError(informer.refusal);
    const current = informer.get(namespace, name);
    const isPresent = current?.metadata.uid === uid;
    const hasLeft = !isPresent && informer.isSynced(namespace, version);
    const latest = isPresent ? current : departed.get(uid);
    if (latest && isLater(latest.metadata.resourceVersion, version)) {
      version = latest.metadata.resourceVersion;
      watcher.onChange(latest);
    }
    if (hasLeft) onLost();
  };
  const unsubscribe = informer.subscribe(namespace, name, check);
  onKindGone.add(onLost);
  queueMicrotask(check);
  return () => {
    unsubscribe();
    onKindGone.delete(onLost);
  };
}
