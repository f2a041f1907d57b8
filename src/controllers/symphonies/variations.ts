// Derives the Compositions that a Symphony's variations ask for.
import type { StringMap } from '../../model/object.ts';
import { digestOf } from '../../revision/digest.ts';
import type { Symphony, Variation } from '../api/symphony-crd.ts';
import type { Composition } from '../api/types.ts';

export interface SymphonyMember {
  readonly name: string;
  readonly variation: Variation;
  readonly spec: Composition['spec'];
  /** Why the variation is invalid. Its Composition is then neither created nor updated. */
  readonly fault?: string;
}

/** The name is deterministic, so neither a lagging cache nor a change of leader can create a duplicate. */
function nameOf({ metadata }: Symphony, synthesizer: string): string {
  const suffix = digestOf(`${metadata.name}/${synthesizer}`).slice(0, 8);
  return `${synthesizer.slice(0, 200).replace(/[.-]+$/, '')}-${suffix}`;
}

export function membersOf(symphony: Symphony): SymphonyMember[] {
  const { variations = [], ...shared } = symphony.spec;
  const faults = faultsOf(variations);
  return variations.map((variation) => {
    const dependsOn = variation.dependsOn?.map(({ synthesizer }) => ({ name: nameOf(symphony, synthesizer) }));
    const spec = {
      ...shared,
      synthesizer: variation.synthesizer,
      bindings: overlaid(shared.bindings, variation.bindings, ({ key }) => key),
      synthesisEnv: overlaid(shared.synthesisEnv, variation.synthesisEnv, ({ name }) => name),
      dependsOn,
    };
    return { name: nameOf(symphony, variation.synthesizer.name), variation, spec, fault: faults.get(variation) };
  });
}

export function merged(present: StringMap | undefined, wanted: StringMap | undefined): Record<string, string> {
  return Object.fromEntries(Object.entries({ ...present, ...wanted }).filter(([key]) => wanted?.[key] !== ''));
}

function overlaid<T>(shared: T[] = [], own: T[] = [], keyOf: (item: T) => string): T[] | undefined {
  const all = [...new Map([...shared, ...own].map((item) => [keyOf(item), item])).values()];
  return all.length > 0 ? all : undefined;
}

function faultsOf(variations: readonly Variation[]): Map<Variation, string> {
  const names = variations.map(({ synthesizer }) => synthesizer.name);
  const needsOf = ({ dependsOn = [] }: Variation): string[] => dependsOn.map(({ synthesizer }) => synthesizer);
  const valid = new Set<string>();
  for (let size = -1; size < valid.size;) {
    size = valid.size;
    for (const each of variations) if (needsOf(each).every((name) => valid.has(name))) valid.add(each.synthesizer.name);
  }
  const faultOf = (variation: Variation, index: number): string | undefined => {
    const { name } = variation.synthesizer;
    const unknown = needsOf(variation).find((other) => !names.includes(other));
    if (names.indexOf(name) < index) return `${name} has more than one variation`;
    if (unknown) return `${name} depends on ${unknown}, which has no variation`;
    return valid.has(name) ? undefined : `${name} depends on a cycle, or on a variation that is at fault`;
  };
  const faults = variations.map((variation, index) => [variation, faultOf(variation, index)] as const);
  return new Map(faults.filter((entry): entry is [Variation, string] => entry[1] !== undefined));
}
