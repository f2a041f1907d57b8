import { listAt, textAt, type Json } from '../json.ts';
import { groupVersionKindOf, keyOf, typeOf, type KubeObject, type Manifest } from '../object.ts';

/** Eno's Patch is never sent. It stands for RFC 6902 operations on the object that it names. */
export function isPatch({ group, kind }: Pick<Manifest, 'group' | 'kind'>): boolean {
  return kind === 'Patch' && group === 'eno.azure.io';
}

export function patchedKindOf({ body }: Manifest): Pick<Manifest, 'group' | 'version' | 'kind'> {
  return groupVersionKindOf(body.patch);
}

export function operationsOf({ body }: Manifest): readonly Json[] {
  return listAt(body, 'patch', 'ops');
}

export function deletesTarget(patch: Manifest): boolean {
  return operationsOf(patch).some((op) => textAt(op, 'path') === '/metadata/deletionTimestamp' && textAt(op, 'value'));
}

/** The object that a Patch names, with nothing but its identity. */
export function targetOf(patch: KubeObject): KubeObject {
  const kind = patchedKindOf(patch);
  return { ...patch, ...kind, type: typeOf(kind), key: keyOf({ ...patch, ...kind }), annotations: {}, body: {} };
}

/** Finds the Patch, if any, that names an object. The scope of a foreign kind may be known for one and not the other. */
export function patchFinder(objects: readonly KubeObject[]): (object: KubeObject) => KubeObject | undefined {
  const patches = new Map<string, KubeObject>();
  for (const patch of objects.filter(isPatch)) {
    const target = targetOf(patch);
    for (const namespace of ['', target.home]) patches.set(keyOf({ ...target, namespace }), patch);
  }
  return ({ key }) => patches.get(key);
}

/** Returns the object that a manifest acts on: the target of a Patch, or else the object itself. */
export function affectedObjectOf(object: KubeObject): KubeObject {
  return isPatch(object) ? targetOf(object) : object;
}
