import { encryptedEntryProblems } from '../../app/request/load-desired.ts';
import { KEEP } from '../../deployers/tideway/annotations.ts';
import { place, scopesOf } from '../../kube/placement.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { manifestsIn } from '../../load/yaml/manifests.ts';
import type { Json } from '../../model/json.ts';
import { withAnnotations } from '../../model/object.ts';
import { throwIfAny } from '../../model/problem.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import type { Entry } from '../../revision/entry.ts';
import type { Desired } from '../../revision/revision.ts';
import { entryProblems } from '../../revision/validate.ts';
import type { Composition } from '../api/types.ts';
import { compositionMetadataOf, targetNamespaceOf } from '../context/apply-request.ts';
import { allowStepsFor } from '../context/cel-budgets.ts';
import type { ResourceFilter } from '../context/resource-filter.ts';

/** The desired objects in a list of manifests. A fault is placed as `list:N`, where N counts the items from 1. */
export function desiredInList(
  items: readonly Json[],
  list: string,
  composition: Composition,
  filter: ResourceFilter,
): Desired {
  const remarks = new LoadMessages();
  const manifests = items.flatMap((value, index) =>
    manifestsIn({ value, origin: { file: list, line: index + 1 }, lineOf: () => index + 1 }, remarks),
  );
  throwIfAny(remarks.problems);
  const [destination, scopes] = [{ namespace: targetNamespaceOf(composition) }, scopesOf(manifests)];
  const entries = manifests.map((manifest) => ({ object: place(manifest, destination, scopes) }));
  allowStepsFor(entries.length);
  return desiredOf(entries, [], composition, filter);
}

/** Validates the whole output, and returns the objects that the resource filter selects. */
export function desiredOf(
  all: readonly Entry[],
  rules: readonly Rule[],
  composition: Composition,
  filter: ResourceFilter,
): Desired {
  throwIfAny([...entryProblems(all), ...encryptedEntryProblems(all)]);
  const metadata = compositionMetadataOf(composition);
  const places = new Map<number | undefined, number>();
  const entries: Entry[] = [];
  for (const [index, entry] of all.entries()) {
    if (!entry.virtual && !filter.selects(entry.object, metadata)) continue;
    entries.push({ ...keepingOwnNamespace(entry, composition), parent: places.get(entry.parent) });
    places.set(index, entries.length - 1);
  }
  return { entries, rules, order: 'declared', composition: metadata };
}

/**
 * Keeps the Composition's own Namespace on deletion: it cannot go before the Composition does, which would deadlock.
 */
function keepingOwnNamespace(entry: Entry, { metadata, spec }: Composition): Entry {
  const { object } = entry;
  if (spec.kubeConfig || object.type !== 'Namespace' || object.name !== metadata.namespace) return entry;
  return { ...entry, object: withAnnotations(object, { ...object.annotations, [KEEP]: 'true' }) };
}
