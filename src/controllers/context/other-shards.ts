import { Informer, type InformerListener } from '../../cluster/informer.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { isInShard, namespacesToWatch, shardLabelsOf } from '../../controller-runtime/shard.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { messageOf } from '../../model/problem.ts';
import { COMPOSITIONS, type Composition, type Synthesizer } from '../api/types.ts';
import { dependencyKeysOf, type OtherCompositions } from './depends-on.ts';

/** Longer than the pause after which a blocked Composition asks again. */
const LINGER = 40_000;

interface OpenWatch {
  readonly informer: Informer;
  readonly dependentsOf: (key: string) => LiveObject[];
  readonly listed: Promise<unknown>;
  readonly stop: AbortController;
  cancelClosing?: () => void;
}

/** The Compositions that a shard's selector leaves out. They are read only when a question is about them. */
export class OtherShards implements OtherCompositions {
  readonly #runtime: Runtime;
  readonly #listener: InformerListener;
  /** By the Synthesizer's name. */
  readonly #usage = new Map<string, { version: string; isUsed: boolean }>();
  #listing: Promise<Composition[]> | undefined;
  #open: OpenWatch | undefined;

  constructor(runtime: Runtime, listener: InformerListener) {
    this.#runtime = runtime;
    this.#listener = listener;
    runtime.signal.addEventListener('abort', () => this.#close());
  }

  get exist(): boolean {
    return shardLabelsOf(this.#runtime.shard) !== undefined;
  }

  /** Makes `get` and `dependentsOf` answer, and reports changes to the listener, for the next 40 seconds. */
  async watch(): Promise<void> {
    if (!this.exist) return;
    const { clock, signal } = this.#runtime;
    signal.throwIfAborted();
    const open = (this.#open ??= this.#start());
    open.cancelClosing?.();
    await open.listed;
    signal.throwIfAborted();
    open.cancelClosing?.();
    open.cancelClosing = clock.after(LINGER, () => this.#close());
  }

  get(namespace: string, name: string): Composition | undefined {
    return this.#open?.informer.get(namespace, name) as Composition | undefined;
  }

  dependentsOf(key: string): Composition[] {
    return (this.#open?.dependentsOf(key) ?? []) as Composition[];
  }

  /** Whether any of them uses the Synthesizer. They are listed once for each of its generations. */
  async use({ metadata }: Synthesizer, uses: (composition: Composition) => boolean): Promise<boolean> {
    if (!this.exist) return false;
    const version = `${metadata.uid}|${metadata.generation}`;
    if (this.#usage.get(metadata.name)?.version !== version) {
      const others = await (this.#listing ??= this.#list().finally(() => (this.#listing = undefined)));
      this.#usage.set(metadata.name, { version, isUsed: others.some(uses) });
    }
    return this.#usage.get(metadata.name)!.isUsed;
  }

  async #list(): Promise<Composition[]> {
    const { items } = await this.#runtime.cluster.list({ type: COMPOSITIONS, trim: outline });
    return items.filter((each) => !isInShard(each, this.#runtime.shard)) as Composition[];
  }

  #start(): OpenWatch {
    const { cluster, clock, shard, log } = this.#runtime;
    const [informer, stop] = [new Informer(COMPOSITIONS, outline), new AbortController()];
    const dependentsOf = informer.index((each) => dependencyKeysOf(each as Composition));
    informer.onChange(this.#listener);
    const onError = (error: unknown): void => log.warn('Watching other shards failed', { error: messageOf(error) });
    const lists = namespacesToWatch(shard).map((namespace) =>
      informer.start(
        cluster,
        { type: COMPOSITIONS, namespace, trim: outline },
        { clock, signal: stop.signal, onError },
      ),
    );
    return { informer, dependentsOf, listed: Promise.all(lists), stop };
  }

  #close(): void {
    this.#open?.cancelClosing?.();
    this.#open?.stop.abort();
    this.#open = undefined;
  }
}

/** Keeps what `dependsOn` and a rollout read of a Composition. */
function outline(object: LiveObject): LiveObject {
  const { apiVersion, kind, metadata, spec, status } = object as Composition;
  const { namespace, name, uid, resourceVersion, generation, labels, deletionTimestamp } = metadata;
  const { dependsOn, suspend, serviceAccountName, synthesizer } = spec;
  const { ready, observedCompositionGeneration } = status?.currentSynthesis ?? {};
  return {
    apiVersion,
    kind,
    metadata: { namespace, name, uid, resourceVersion, generation, labels, deletionTimestamp },
    spec: { dependsOn, suspend, serviceAccountName, synthesizer },
    status: { currentSynthesis: { ready, observedCompositionGeneration } },
  };
}
