import { listAt, textAt, valueAt, type Json } from '../model/json.ts';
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
