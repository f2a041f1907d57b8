import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { cliquePodOf } from '../model/pod.ts';
import { ownerOf } from '../model/replica.ts';
import { hashOf } from '../model/template.ts';
import type { Caches } from './caches.ts';

/**
 * A pod's suffix looks random, but follows from its clique, its index and the pod that it replaces. So a creation
 * that is repeated, after a lost answer or a restart, meets its own pod and makes no second one.
 */
export class PodNames {
  readonly #caches: Caches;
  /** By the uid of a PodClique and an index, the uid of the last pod to leave it. */
  readonly #predecessors = new Map<string, Map<number, string>>();

  constructor(caches: Caches) {
    this.#caches = caches;
    caches.pods.onChange((before, after) => {
      if (!before || !cliquePodOf(before).isActive || (after && cliquePodOf(after).isActive)) return;
      const name = before.metadata.ownerReferences?.[0]?.name ?? '';
      const clique = caches.cliques.informer.get(before.metadata.namespace!, name);
      if (clique && clique.metadata.uid === ownerOf(before)) this.passOver(clique, cliquePodOf(before).index, before);
    });
    caches.cliques.informer.onChange((before, after) => {
      if (before && before.metadata.uid !== after?.metadata.uid) this.#predecessors.delete(before.metadata.uid);
    });
  }

  nameFor({ metadata: { namespace, name, uid } }: LiveObject, index: number): string {
    for (let predecessor = this.#predecessors.get(uid)?.get(index), attempt = 0; ; attempt++) {
      const candidate = `${name}-${hashOf([uid, index, predecessor, attempt], 6)}`;
      if (!this.#caches.pods.get(namespace!, candidate)) return candidate;
    }
  }

  passOver(clique: LiveObject, index: number, pod: LiveObject): void {
    cached(this.#predecessors, clique.metadata.uid, () => new Map<number, string>()).set(index, pod.metadata.uid);
  }
}
