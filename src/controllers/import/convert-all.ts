import type { Converter } from '../../controller-runtime/converter.ts';
import { fieldName } from '../../kube/field-path.ts';
import type { JsonObject } from '../../model/json.ts';
import { nameOf, originOf, type Manifest } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';

export interface Imported {
  /** The output, in input order. Objects that no converter knows pass through. */
  readonly objects: readonly JsonObject[];
  readonly converted: number;
  readonly dropped: readonly Problem[];
  readonly handovers: readonly string[];
}

export function convertAll(input: readonly Manifest[], converters: readonly Converter[]): Imported {
  const dropped: Problem[] = [];
  const handovers = new Set<string>();
  let converted = 0;
  const objects = input.flatMap((manifest) => {
    for (const converter of converters) {
      const conversion = converter.convert(manifest, input);
      if (!conversion) continue;
      converted++;
      handovers.add(converter.handover);
      for (const { path, because } of conversion.dropped) {
        const what = path.length === 0 ? nameOf(manifest) : `${fieldName(path)} of ${nameOf(manifest)}`;
        dropped.push(problemAt(originOf({ object: manifest, path }), `${what} is left out: ${because}`));
      }
      return conversion.objects;
    }
    return [manifest.body];
  });
  return { objects, converted, dropped, handovers: [...handovers] };
}
