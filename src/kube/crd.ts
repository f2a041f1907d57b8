import { listAt, textAt, textsAt, valueAt, type Json, type Path } from '../model/json.ts';
import { typeOf, type Manifest } from '../model/object.ts';
import type { GroupKind } from './group-kind.ts';

/** The versions in which a CustomResourceDefinition serves its kind. */
export function servedVersionsOf(crd: Json): string[] {
  return listAt(crd, 'spec', 'versions')
    .filter((version) => valueAt(version, 'served') === true)
    .flatMap((version) => textAt(version, 'name') ?? []);
}

/** The version in which new and changed objects are written to etcd. */
export function storageVersionOf(crd: Json): string | undefined {
  const stored = listAt(crd, 'spec', 'versions').find((version) => valueAt(version, 'storage') === true);
  return textAt(stored, 'name');
}

export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

export function kindDefinedBy(crd: Json): GroupKind {
  return { group: textAt(crd, 'spec', 'group') ?? '', kind: textAt(crd, 'spec', 'names', 'kind') ?? '' };
}

export function typeDefinedBy(crd: Manifest): string {
  return typeOf(kindDefinedBy(crd.body));
}

/** Something that the API server refuses in an update of a CRD, although it is not an immutable field. */
interface RefusedChange {
  readonly path: Path;
  /** The version that the update removes, if that is the change. */
  readonly version?: string;
  /** False if it depends on `status.storedVersions`, which keeps each version that was ever the storage version. */
  readonly isCertain: boolean;
}

export function refusedCrdChanges(before: Json, after: Json): RefusedChange[] {
  const namesIn = (crd: Json): string[] => listAt(crd, 'spec', 'versions').flatMap((one) => textAt(one, 'name') ?? []);
  // Only a CRD that was read from a cluster says which versions are stored.
  const stored = textsAt(before, 'status', 'storedVersions');
  const isKnown = stored.includes(storageVersionOf(before) ?? '');
  const removed = (isKnown ? stored : namesIn(before)).filter((version) => !namesIn(after).includes(version));
  const path = ['spec', 'preserveUnknownFields'];
  const stopsPruning = valueAt(after, ...path) === true && valueAt(before, ...path) !== true;
  return [
    ...removed.map((version) => ({
      path: ['spec', 'versions'],
      version,
      isCertain: isKnown || version === storageVersionOf(before),
    })),
    ...(stopsPruning ? [{ path, isCertain: true }] : []),
  ];
}
