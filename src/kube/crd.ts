import { listAt, textAt, valueAt, type Json } from '../model/json.ts';

/** The versions in which a CustomResourceDefinition serves its kind. */
export function servedVersionsOf(crd: Json): string[] {
  return listAt(crd, 'spec', 'versions')
    .filter((version) => valueAt(version, 'served') === true)
    .flatMap((version) => textAt(version, 'name') ?? []);
}
