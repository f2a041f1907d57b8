import type { Informer } from '../../cluster/informer.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { cliquePodOf } from '../model/pod.ts';
import { hashOf } from '../model/template.ts';
import type { Caches } from './caches.ts';

/**
 * Derives a pod's suffix from its clique, its index and the pod that it replaces. A create that is repeated after a
 * lost response or a restart therefore finds its own pod, and makes no duplicate.
 */
export class PodNames {
  readonly #pods: Informer;
  /** The UID of the last pod that held each index, by PodClique UID. */
  readonly #predecessors = new Map<string, Map<number, string>>();

  constructor(caches: Caches) {
    this.#pods = caches.pods;
    caches.pods.onChange((before, after) => {
      if (!before || !cliquePodOf(before).isActive || (after && cliquePodOf(after).isActive)) return;
      const name = before.metadata.ownerReferences?.[0]?.name ?? '';
      const clique = caches.cliques.get(before.metadata.namespace!, name);
      if (clique && clique.metadata.uid === controllerUidOf(before))
        this.recordPredecessor(clique, cliquePodOf(before).index, before);
    });
    caches.cliques.onChange((before, after) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.#predecessors.delete(before.metadata.uid);
    });
  }

  nameFor({ metadata: { namespace, name, uid } }: LiveObject, index: number): string {
    for (let predecessor = this.#predecessors.get(uid)?.get(index), attempt = 0; ; attempt++) {
      const candidate = `${name}-${hashOf([uid, index, predecessor, attempt], 6)}`;
      if (!this.#pods.get(namespace!, candidate)) return candidate;
    }
  }

  recordPredecessor(clique: LiveObject, index: number, pod: LiveObject): void {
    cached(this.#predecessors, clique.metadata.uid, () => new Map<number, string>()).set(index, pod.metadata.uid);
  }
}
