import {
  authoredMetadata,
  dropKeys,
  dropWhole,
  type Conversion,
  type Converter,
  type DroppedField,
} from '../../controller-runtime/converter.ts';
import {
  isRecord,
  listAt,
  recordAt,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { COMPOSITION_SPEC, SYMPHONY_SPEC, SYNTHESIZER_SPEC } from '../api/composition-crds.ts';
import { API_VERSION } from '../api/types.ts';
import { UNSUPPORTED } from './dropped-fields.ts';

const SPECS = new Map([
  ['Synthesizer', SYNTHESIZER_SPEC],
  ['Composition', COMPOSITION_SPEC],
  ['Symphony', SYMPHONY_SPEC],
]);
/** Annotations that mean nothing here. */
const IGNORED_KEYS = new Map([
  ['eno.azure.io/global-synthesizer-epoch', "it is Eno's own bookkeeping"],
  ['eno.azure.io/force-resynthesis', "it names one of Eno's syntheses"],
  ['eno.azure.io/operationID', 'logs do not carry it'],
  ['eno.azure.io/operationOrigin', 'logs do not carry it'],
  ['eno.azure.io/owner', 'metrics do not carry it'],
]);

export const ENO: Converter = {
  handover:
    'To retire Eno without a cascade, scale eno-controller and eno-reconciler to zero, apply these objects, and wait ' +
    "until they are Ready. Then remove the eno.azure.io/cleanup finalizer from Eno's Symphonies, Compositions and " +
    'ResourceSlices, and delete them. Each Composition here acts as the account `default` of its namespace, which has ' +
    'no rights until you bind a role to it. It prunes no claim, volume, Namespace or CRD without spec.allowDelete.',
  convert(manifest, input): Conversion | undefined {
    const { group, kind, body } = manifest;
    if (group !== 'eno.azure.io' || kind === 'Patch') return undefined;
    const schema = SPECS.get(kind);
    if (!schema) return dropWhole(kind === 'ResourceSlice' ? 'the next synthesis makes a ledger' : UNSUPPORTED);
    if (kind === 'Composition' && hasOwnerIn(manifest, input)) return dropWhole('it follows from its Symphony');

    const dropped: DroppedField[] = [];
    const spec = pruneToSchema(recordAt(body, 'spec'), schema, ['spec'], dropped) as JsonObject;
    const metadata = authoredMetadata(manifest);
    dropKeys(metadata, 'annotations', (key) => IGNORED_KEYS.get(key), dropped);
    if (kind === 'Synthesizer') {
      delete metadata.namespace;
      for (const field of ['execTimeout', 'podTimeout'].filter((each) => each in spec)) {
        delete spec[field];
        dropped.push({ path: ['spec', field], because: 'Eno ignores it, and Tideway would enforce it' });
      }
    } else spec.adopt = true;
    if (textAt(spec, 'synthesizer', 'name') && valueAt(spec, 'synthesizer', 'labelSelector')) {
      delete (spec.synthesizer as JsonObject).labelSelector;
      dropped.push({ path: ['spec', 'synthesizer', 'labelSelector'], because: 'Eno goes by the name' });
    }
    return { objects: [{ apiVersion: API_VERSION, kind, metadata, spec }], dropped };
  },
};

function hasOwnerIn({ body, namespace }: Manifest, input: readonly Manifest[]): boolean {
  const owner = listAt(body, 'metadata', 'ownerReferences').find((each) => textAt(each, 'kind') === 'Symphony');
  const name = textAt(owner, 'name');
  return (
    !!name && input.some((other) => other.kind === 'Symphony' && other.name === name && other.namespace === namespace)
  );
}

/** Copies the fields that the schema has. Null fields, which a server's export has, are dropped silently. */
function pruneToSchema(value: Json, schema: Json | undefined, path: Path, dropped: DroppedField[]): Json {
  if (Array.isArray(value)) {
    return value.map((item, index) => pruneToSchema(item, valueAt(schema, 'items'), [...path, index], dropped));
  }
  if (!isRecord(value) || !valueAt(schema, 'properties')) return value;
  const fields = Object.entries(value).flatMap(([field, inner]): [string, Json][] => {
    const innerSchema = valueAt(schema, 'properties', field);
    if (inner === undefined || inner === null || (inner === '' && field === 'name')) return [];
    if (innerSchema) return [[field, pruneToSchema(inner, innerSchema, [...path, field], dropped)]];
    dropped.push({ path: [...path, field], because: UNSUPPORTED });
    return [];
  });
  return Object.fromEntries(fields);
}
