// The fields of a helmfile that Tideway reads. Every scalar arrives as text, except within values.
import * as v from 'valibot';
import { isRecord, type JsonObject } from '../../../model/json.ts';

const text = v.optional(v.string('expected text'));
const TRUE = /^(y|yes|true|on)$/i;

export const Flag = v.pipe(
  v.string('expected true or false'),
  v.regex(/^(y|n|yes|no|true|false|on|off)$/i, 'expected true or false'),
  v.transform((word) => TRUE.test(word)),
);
const flag = v.optional(Flag);
const seconds = v.optional(v.pipe(v.string(), v.digits('expected a number of seconds'), v.transform(Number)));

function list<Item extends v.GenericSchema>(item: Item): v.OptionalSchema<v.ArraySchema<Item, string>, undefined> {
  return v.optional(v.array(item, 'expected a list'));
}

function map<Item extends v.GenericSchema>(item: Item): v.GenericSchema<unknown, Record<string, v.InferOutput<Item>>> {
  return v.pipe(v.custom<object>(isRecord, 'expected a map'), v.record(v.string(), item));
}

/** Other fields are kept, so that they can be named. */
function fields<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> & { known: ReadonlySet<string> } {
  const schema = v.pipe(v.custom<object>(isRecord, 'expected a map'), v.looseObject(entries));
  return { ...schema, known: new Set(Object.keys(entries)) };
}

const texts = list(v.string('expected text'));
const labels = v.optional(map(v.string('expected text')));
const values = list(
  v.custom<string | JsonObject>((entry) => typeof entry === 'string' || isRecord(entry), 'expected a path or a map'),
);
const missingFileHandler = v.optional(
  v.picklist(['Error', 'Warn', 'Info', 'Debug'], 'expected Error, Warn, Info or Debug'),
);
const assignments = list(fields({ name: v.string('expected text'), value: text, file: text, values: texts }));

/** Accepts one entry where a list of them is expected. */
function oneOrMore<Item extends v.GenericSchema>(item: Item): v.GenericSchema<unknown, v.InferOutput<Item>[]> {
  return v.pipe(
    v.unknown(),
    v.transform((given): unknown[] => [given].flat()),
    v.array(item),
  );
}

/** What a release and `helmDefaults` can both set. */
const settings = {
  kubeContext: text,
  wait: flag,
  waitForJobs: flag,
  atomic: flag,
  rollbackOnFailure: flag,
  deleteWait: flag,
  takeOwnership: flag,
  trackMode: text,
  timeout: seconds,
  createNamespace: flag,
  devel: flag,
  plainHttp: flag,
  skipSchemaValidation: flag,
};

export const HelmDefaults = fields({ ...settings, skipCRDs: flag });

export const Release = fields({
  ...settings,
  name: text,
  namespace: text,
  chart: text,
  version: text,
  labels,
  needs: texts,
  installed: flag,
  condition: text,
  inherit: v.optional(oneOrMore(fields({ template: text, except: texts }))),
  values,
  valuesTemplate: values,
  valuesPathPrefix: text,
  missingFileHandler,
  set: assignments,
  setString: assignments,
  setTemplate: assignments,
  installedTemplate: text,
  waitTemplate: text,
  apiVersions: texts,
  kubeVersion: text,
});

export const Repository = fields({ name: v.string('expected text'), url: text, oci: flag, plainHttp: flag });

export const Environment = fields({
  values,
  kubeContext: text,
  missingFileHandler,
  mergeStrategy: v.optional(v.picklist(['override', 'fallback'], 'expected override or fallback')),
});

export const Nested = fields({ path: v.string('expected text'), selectors: texts, selectorsInherited: flag, values });

export const State = fields({
  bases: texts,
  values,
  environments: v.optional(map(Environment)),
  helmDefaults: v.optional(HelmDefaults),
  helmfiles: list(
    v.pipe(
      v.unknown(),
      v.transform((entry) => (typeof entry === 'string' ? { path: entry } : entry)),
      Nested,
    ),
  ),
  kubeContext: text,
  namespace: text,
  repositories: list(Repository),
  commonLabels: labels,
  releases: list(Release),
  templates: v.optional(map(Release)),
  defaultInherit: v.optional(oneOrMore(v.string('expected text'))),
  apiVersions: texts,
  kubeVersion: text,
  missingFileHandler,
  lockFilePath: text,
});

export type ReleaseFields = v.InferOutput<typeof Release>;
export type StateFields = v.InferOutput<typeof State>;
export type ValuesEntry = string | JsonObject;
export type Assignment = NonNullable<ReleaseFields['set']>[number];
