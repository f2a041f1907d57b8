import type { Address } from '../../cluster/port.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { mergePatchBetween } from '../../kube/merge-patch.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { recordAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Scene } from '../act/scene.ts';

/** Turns exactly that version of an object into `next`, or fails with a conflict. With no difference, it sends nothing. */
export async function rewrite(
  scene: Scene,
  about: KubeObject,
  address: Address,
  live: LiveObject,
  next: JsonObject,
): Promise<LiveObject> {
  const changes = mergePatchBetween(live, next);
  if (Object.keys(changes).length === 0) return live;
  // The stack that owns a Patch's target must see the change as another's.
  const options = isPatch(about) ? { manager: `${MANAGER}-patch` } : {};
  const metadata = { ...recordAt(changes, 'metadata'), resourceVersion: live.metadata.resourceVersion };
  return scene.tools.requests.send(
    ({ cluster }) => cluster.patch(address, { ...changes, metadata }, options),
    scene.about(about),
  );
}
