// Builders for the OpenAPI schemas of the controllers' CustomResourceDefinitions.
import { conventionalPlural } from '../kube/built-in-types.ts';
import type { Json, JsonObject } from '../model/json.ts';

export const GROUP = 'tideway.dev';
export const VERSION = 'v1alpha1';

type Schema = JsonObject;

export const text = (more?: Schema): Schema => ({ type: 'string', ...more });
export const flag = (more?: Schema): Schema => ({ type: 'boolean', ...more });
export const count = (more?: Schema): Schema => ({ type: 'integer', format: 'int32', minimum: 0, ...more });
export const time = (more?: Schema): Schema => text({ format: 'date-time', ...more });
export const list = (items: Schema, more?: Schema): Schema => ({ type: 'array', items, ...more });
export const textMap = (more?: Schema): Schema => ({ type: 'object', additionalProperties: text(), ...more });
export const record = (properties: Schema, more?: Schema): Schema => ({ type: 'object', properties, ...more });
export const anyRecord = (more?: Schema): Schema => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  ...more,
});

export function keyedBy(field: string): Schema {
  return { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [field] };
}

/** CEL validation rules, keyed by the message that each gives when it fails. */
export function rules(byMessage: Readonly<Record<string, string>>): Schema {
  return { 'x-kubernetes-validations': Object.entries(byMessage).map(([message, rule]) => ({ rule, message })) };
}

export const OBSERVED_GENERATION = count({ format: 'int64' });

export const CONDITIONS = list(
  record(
    {
      type: text(),
      status: text({ enum: ['True', 'False', 'Unknown'] }),
      reason: text(),
      message: text(),
      lastTransitionTime: time(),
      observedGeneration: OBSERVED_GENERATION,
    },
    { required: ['type', 'status'] },
  ),
  keyedBy('type'),
);

interface Definition {
  readonly group?: string;
  readonly kind: string;
  readonly description: string;
  readonly scope?: 'Namespaced' | 'Cluster';
  readonly shortNames?: string[];
  readonly spec: Schema;
  readonly status: Schema;
  /** Extra keywords for the schema's root, such as rules that read the name. */
  readonly root?: Schema;
  readonly scale?: JsonObject;
  /** Printer columns. An Age column is appended. */
  readonly columns: readonly Json[];
}

export function definition(of: Definition): JsonObject {
  const { group = GROUP, kind, description, scope = 'Namespaced', shortNames, spec, status, scale } = of;
  const plural = conventionalPlural(kind);
  const age = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural, singular: kind.toLowerCase(), shortNames, categories: ['tideway'] },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {}, scale },
          additionalPrinterColumns: [...of.columns, age],
          schema: { openAPIV3Schema: record({ spec, status }, { description, required: ['spec'], ...of.root }) },
        },
      ],
    },
  };
}
