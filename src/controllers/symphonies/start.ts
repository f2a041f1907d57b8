import { objectKey, type Informer } from '../../cluster/informer.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { Symphony } from '../api/symphony-crd.ts';
import { SYMPHONIES, type Composition } from '../api/types.ts';
import { reconcileSymphony, type SymphonyContext } from './reconcile.ts';

const WORKERS = 8;
/** The changes of a Symphony's Compositions are gathered for this long. */
const PAUSE = 50;

/** Starts the Symphony controller, which shares the Composition controller's informer. */
export async function startSymphonies(runtime: Runtime, compositions: Informer): Promise<void> {
  const symphonies = await runtime.watch(SYMPHONIES, runtime.shard.labels);
  const ownersOf = ({ metadata }: LiveObject): { name: string; uid: string }[] =>
    metadata.ownerReferences?.filter(({ kind }) => kind === SYMPHONIES.kind) ?? [];
  const byOwner = compositions.index((composition) => ownersOf(composition).map(({ uid }) => uid));
  const ownedBy: SymphonyContext['ownedBy'] = ({ metadata }) => byOwner(metadata.uid) as Composition[];
  const queue = runtime.queue('symphonies', WORKERS, async (key) => {
    const symphony = symphonies.get(...(key.split('/') as [string, string]));
    if (symphony) await reconcileSymphony({ runtime, symphonies, compositions, ownedBy }, symphony as Symphony);
  });
  symphonies.onChange((_, after) => after && queue.add(objectKey(after)));
  compositions.onChange((before, after) => {
    for (const composition of [before, after]) {
      for (const { name } of composition ? ownersOf(composition) : []) {
        queue.addAfter(`${composition!.metadata.namespace}/${name}`, PAUSE);
      }
    }
  });
}
