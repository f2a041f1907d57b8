import { isDeepStrictEqual } from 'node:util';
import type { Address } from '../../cluster/port.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { isRecord, recordAt, valueAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Scene } from '../act/scene.ts';
import { MANAGER } from '../marks.ts';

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

/** RFC 7386. */
export function mergePatchBetween(before: JsonObject, after: JsonObject): JsonObject {
  const changes = [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((field) => {
    const [old, fresh] = [valueAt(before, field) ?? null, valueAt(after, field) ?? null];
    if (!isRecord(old) || !isRecord(fresh)) return isDeepStrictEqual(old, fresh) ? [] : [[field, fresh] as const];
    const inner = mergePatchBetween(old, fresh);
    return Object.keys(inner).length > 0 ? [[field, inner] as const] : [];
  });
  return Object.fromEntries<JsonObject[string]>(changes);
}
