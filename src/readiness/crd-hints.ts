import { listAt, recordAt, textAt, textsAt, valueAt, type Json } from '../model/json.ts';
import { CONVENTIONS, meaningOfType } from './conventions.ts';

/** What a CustomResourceDefinition tells about the status of one version's objects. */
export interface CrdHints {
  /** Whether an operator will write a status. It is `expected` if the CRD prints a column for readiness. */
  readonly status: 'expected' | 'possible' | 'none';
  /** The condition that the CRD prints as the object's readiness. */
  readonly condition?: string;
  /** The path within the status that the CRD prints as the object's state, and the values that it allows there. */
  readonly stateField?: { readonly path: readonly string[]; readonly values: readonly string[] };
  /** The fields that the schema declares for the status. */
  readonly fields?: readonly string[];
}

const STATE_COLUMN = /^(ready|status|state|phase|health|healthy)$/i;
const CONDITION_PATH = /^\.status\.conditions\[\?\(@\.type ?== ?["']([^"']+)["']\)\]/;
const FIELD_PATH = /^\.status((?:\.\w+)+)$/;

export function crdHintsOf(crd: Json, versionName: string): CrdHints {
  const version = listAt(crd, 'spec', 'versions').find((entry) => textAt(entry, 'name') === versionName);
  const schema = valueAt(version, 'schema', 'openAPIV3Schema', 'properties', 'status');
  const fields = Object.keys(recordAt(schema, 'properties'));
  const columns = listAt(version, 'additionalPrinterColumns').map((column) => ({
    isState: STATE_COLUMN.test(textAt(column, 'name') ?? ''),
    jsonPath: textAt(column, 'jsonPath') ?? '',
  }));
  const typesIn = (some: typeof columns): string[] =>
    some.flatMap(({ jsonPath }) => CONDITION_PATH.exec(jsonPath)?.[1] ?? []);
  const stateColumns = columns.filter(({ isState }) => isState);
  const condition =
    CONVENTIONS.summaryConditions.find((type) => typesIn(columns).includes(type)) ??
    typesIn(stateColumns).find((type) => meaningOfType(type) === 'good');
  const [path] = stateColumns.flatMap(({ jsonPath }) => FIELD_PATH.exec(jsonPath)?.[1] ?? []);
  const steps = path?.slice(1).split('.');
  const values = textsAt(schema, ...(steps ?? []).flatMap((step) => ['properties', step]), 'enum');
  const stateField = steps && { path: steps, values };
  if (condition || stateField) return { status: 'expected', condition, stateField, fields };

  // The server prunes all that is written to a status whose schema is an empty object, as scaffolding leaves it.
  const isEmpty = Object.keys(recordAt(schema)).every((key) => key === 'type' || key === 'description');
  const isPossible = schema === undefined ? valueAt(version, 'subresources', 'status') !== undefined : !isEmpty;
  return { status: isPossible ? 'possible' : 'none', fields };
}
