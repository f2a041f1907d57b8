// The revision that really runs: the manifests, corrected by what a snapshot knows of each object.
import { CRD } from '../../kube/crd.ts';
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import { CLAIM } from '../../kube/volumes.ts';
import { listAt, recordAt, textAt, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { objectsIn, type Stack } from '../../model/stack.ts';

/**
 * Takes the objects of the earlier revision that the cluster has, and those of the new one that it has already. What
 * the snapshot does not show is as the earlier revision says, or without one as the new one does.
 */
export function runningTree(snapshot: Snapshot, root: Stack, earlier?: Stack): Stack {
  const declared = new Set(objectsIn(earlier ? [earlier] : []).map(({ key }) => key));
  const merged = (now: Stack | undefined, before: Stack | undefined, owner?: KubeObject): Stack => {
    const objects = [
      ...(before?.objects.filter((object) => snapshot.has(object) !== false) ?? []),
      ...(now?.objects.filter((object) => !declared.has(object.key) && (snapshot.has(object) ?? !earlier)) ?? []),
    ].map((object) => asRunning(object, snapshot.find(object)));
    const [newChildren, oldChildren] = [now, before].map(
      (stack) => new Map(stack?.children.map((child) => [child.owner!.key, child])),
    );
    const children = objects.flatMap((object) => {
      const [next, last] = [newChildren!.get(object.key), oldChildren!.get(object.key)];
      return next || last ? merged(next, last, object) : [];
    });
    return { ...(before ?? now)!, owner, objects, children };
  };
  return merged(root, earlier, root.owner);
}

/** An uninstall often leaves a Namespace, a CRD or a claim, so those do not show that the input is installed. */
export function isRunning(snapshot: Snapshot, root: Stack): boolean {
  return objectsIn([root]).some((object) => object.type !== CLAIM && snapshot.find(object)?.namespace);
}

const TOP_FIELDS = ['type', 'provisioner', 'reclaimPolicy', 'volumeBindingMode', 'value', 'handler', 'roleRef'];
const KEY_FIELDS = ['data', 'stringData', 'binaryData'];

function asRunning(object: KubeObject, live: KubeObject | undefined): KubeObject {
  if (!live) return object;
  const { type } = object;
  const body: JsonObject = { ...object.body };
  for (const field of TOP_FIELDS) if (field in live.body) body[field] = live.body[field];
  if (type === 'Secret' || type === 'ConfigMap') {
    // A key that only the cluster has was written by someone else, and an update leaves it alone.
    const keys = recordAt(live.body, 'data');
    for (const field of KEY_FIELDS.filter((one) => one in body))
      body[field] = Object.fromEntries(
        Object.entries(recordAt(body, field)).filter(([key]) => Object.hasOwn(keys, key)),
      );
    body.immutable = live.body.immutable;
  }
  if (live.body.spec) body.spec = { ...recordAt(body, 'spec'), ...recordAt(live.body, 'spec') };
  if (type === CRD) {
    // A snapshot has no schemas, so each version keeps that of its manifest.
    const declared = listAt(object.body, 'spec', 'versions');
    const versions = listAt(live.body, 'spec', 'versions').map((version) => ({
      ...recordAt(declared.find((one) => textAt(one, 'name') === textAt(version, 'name'))),
      ...recordAt(version),
    }));
    Object.assign(body, { spec: { ...recordAt(body, 'spec'), versions }, status: live.body.status });
  }
  return { ...object, body };
}
