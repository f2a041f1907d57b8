import { constants, gunzipSync, gzipSync } from 'node:zlib';
import * as v from 'valibot';
import { place } from '../../kube/placement.ts';
import { chartLabel } from '../../model/chart-release.ts';
import { distinctBy } from '../../model/collections.ts';
import { fromJsonText, isRecord, toJsonText, type JsonObject } from '../../model/json.ts';
import { groupVersionKindOf, labelsAndAnnotationsOf } from '../../model/object.ts';
import { RuleSchema } from '../../needs/rules/rule.ts';
import { digestOf } from '../../revision/digest.ts';
import type { Entry } from '../../revision/entry.ts';
import { ReleaseRecordSchema } from '../../revision/release-record.ts';
import type { Revision } from '../../revision/revision.ts';
import { StateSchema, type EntryState } from '../../revision/state.ts';

export const FORMAT = 1;
/** This is far above 100,000 large objects, and limits the memory that a tampered Secret can make us allocate. */
const LARGEST_UNPACKED = 500 * 2 ** 20;
/** Few manifests shrink by more than this factor. */
const USUAL_COMPRESSION = 20;
const MEMBER_LENGTH = 2 ** 19;

const count = v.pipe(v.number(), v.integer(), v.minValue(0));
const flag = v.optional(v.boolean());

const ChartSchema = v.object({ name: v.string(), version: v.string(), appVersion: v.optional(v.string()) });

const RecordSchema = v.object({
  number: count,
  digest: v.string(),
  operation: v.picklist(['install', 'upgrade', 'rollback']),
  /** For a rollback: the revision that it repeats. */
  repeats: v.optional(count),
  created: v.string(),
  outcome: v.picklist(['started', 'ready', 'applied', 'failed', 'timeout', 'interrupted']),
  message: v.optional(v.string()),
  objects: count,
  /** The distinct charts of its releases, so that a list of revisions or of stacks needs only the head. */
  charts: v.optional(v.array(ChartSchema)),
  /**
   * The checksum of the packed manifests, and the number of their slices. With 0 slices they are in the head's Secret.
   */
  checksum: v.string(),
  slices: v.pipe(count, v.maxValue(1000)),
});

const HeadSchema = v.object({
  format: v.literal(FORMAT),
  name: v.string(),
  /** Who runs the stack. The CLI and the controller never act on each other's stacks. */
  manager: v.picklist(['cli', 'controller']),
  deleting: flag,
  /** How the last teardown ended. */
  teardown: v.optional(v.pick(RecordSchema, ['outcome', 'message'])),
  /** Some revision has been ready, so the next is an upgrade. */
  installed: flag,
  tally: v.object({ total: count, reconciled: count, ready: count, failed: count }),
  /** Oldest first. */
  revisions: v.pipe(v.array(RecordSchema), v.minLength(1)),
});

export type RevisionRecord = Readonly<v.InferOutput<typeof RecordSchema>>;
export type Head = Readonly<v.InferOutput<typeof HeadSchema>>;

/** Whether a run got to its end: with everything ready, or with everything written if it did not wait. */
export function hasSucceeded(outcome: string): boolean {
  return outcome === 'ready' || outcome === 'applied';
}

const origin = v.object({ file: v.string(), line: v.number() });
const texts = v.record(v.string(), v.string());
const paths = v.array(v.array(v.union([v.string(), count])));
const ReleaseSchema = v.object({
  name: v.string(),
  namespace: v.string(),
  owner: v.optional(v.string()),
  chart: ChartSchema,
  values: v.optional(
    v.object({ tree: v.custom<JsonObject>(isRecord), integers: paths, secrets: paths, inherited: flag }),
  ),
  notes: v.optional(v.string()),
});
const ManifestsSchema = v.object({
  releases: v.optional(v.array(ReleaseSchema)),
  secretTexts: v.optional(v.array(v.string())),
  composition: v.optional(v.object({ name: v.string(), namespace: v.string(), labels: texts, annotations: texts })),
  order: v.picklist(['declared', 'needs']),
  rules: v.array(v.object({ ...RuleSchema.entries, origin, source: v.optional(v.literal('former')) })),
  entries: v.array(
    v.object({
      body: v.custom<JsonObject>(isRecord),
      cluster: v.optional(v.string()),
      namespace: v.string(),
      name: v.string(),
      home: v.string(),
      origin,
      parent: v.optional(count),
      virtual: flag,
      opens: flag,
      ensured: flag,
      tombstone: flag,
      held: v.optional(v.string()),
      existed: flag,
      release: v.optional(ReleaseRecordSchema),
      run: v.optional(v.string()),
    }),
  ),
});

export class NewerFormat extends Error {}

export function readHead(bytes: Buffer): Head {
  const head: unknown = JSON.parse(bytes.toString());
  if (v.is(v.object({ format: v.pipe(v.number(), v.gtValue(FORMAT)) }), head)) {
    throw new NewerFormat(`it has format ${head.format}, and this Tideway reads format ${FORMAT}`);
  }
  return v.parse(HeadSchema, head);
}

export function packManifests({ order, rules, entries, composition, releases, secretTexts }: Revision): Buffer {
  // Gzip members unpack as one text, so a large revision need never be in memory as one.
  const members: Buffer[] = [];
  let text = `${toJsonText({ order, rules, composition, releases, secretTexts }).slice(0, -1)},"entries":[`;
  entries.forEach(({ object: { body, cluster, namespace, name, home, origin }, ...rest }, index) => {
    text += (index > 0 ? ',' : '') + toJsonText({ body, cluster, namespace, name, home, origin, ...rest });
    if (text.length < MEMBER_LENGTH) return;
    members.push(gzipSync(text));
    text = '';
  });
  return Buffer.concat([...members, gzipSync(`${text}]}`)]);
}

/** The fields of a revision's record that follow from its contents. */
export function contentsRecord(
  { entries, releases = [] }: Revision,
  packed: Buffer,
): Pick<RevisionRecord, 'objects' | 'charts' | 'checksum' | 'slices'> {
  const charts = distinctBy(
    releases.map(({ chart }) => chart),
    chartLabel,
  );
  return {
    objects: entries.filter(({ tombstone }) => !tombstone).length,
    ...(charts.length > 0 && { charts }),
    checksum: digestOf(packed),
    slices: sliceCountFor(packed),
  };
}

export function unpackManifests({ number, digest, operation }: RevisionRecord, bytes: Buffer): Revision {
  const { entries: stored, ...contents } = v.parse(ManifestsSchema, unpack(bytes));
  const entries = stored.map(({ body, cluster, namespace, name, home, origin, ...rest }): Entry => {
    const manifest = {
      ...groupVersionKindOf(body),
      ...labelsAndAnnotationsOf(body),
      ...{ namespace, name, body, origin },
    };
    return { object: place(manifest, { namespace: home, cluster }, () => undefined), ...rest };
  });
  return { number, digest, operation, ...contents, entries };
}

export function unpackStates(bytes: Buffer): EntryState[] {
  return v.parse(v.array(StateSchema), unpack(bytes));
}

export function packStates(states: readonly EntryState[]): Buffer {
  return pack(states);
}

function pack(value: unknown): Buffer {
  return gzipSync(toJsonText(value));
}

function unpack(bytes: Buffer): unknown {
  // Output that fits in one chunk is not copied again, and the rest of the chunk is never touched.
  const chunkSize = Math.min(Math.max(bytes.length * USUAL_COMPRESSION, constants.Z_DEFAULT_CHUNK), LARGEST_UNPACKED);
  return fromJsonText(gunzipSync(bytes, { chunkSize, maxOutputLength: LARGEST_UNPACKED }).toString());
}

/** A Secret holds 1 MiB. */
const SLICE_BYTES = 768 * 1024;
/** Manifests up to this size share the head's Secret while they are current, so a small stack costs one write. */
const INLINE_BYTES = 48 * 1024;
/** The first slice of states is in the head's Secret. */
export const STATES_PER_SLICE = 1000;

export function sliceCountFor(manifests: Buffer): number {
  return manifests.length <= INLINE_BYTES ? 0 : Math.ceil(manifests.length / SLICE_BYTES);
}

export function manifestSlice(manifests: Buffer, index: number): Buffer {
  return manifests.subarray(index * SLICE_BYTES, (index + 1) * SLICE_BYTES);
}

export function manifestParts(record: Pick<RevisionRecord, 'number' | 'checksum' | 'slices'>): string[] {
  return Array.from({ length: record.slices }, (_, index) => partOf(record, `m${index}`));
}

export function statePart(record: RevisionRecord, index: number): string {
  return partOf(record, `s${index}`);
}

/** The numbers of the state slices that have Secrets of their own. */
export function outerStateSlices(states: number): number[] {
  return Array.from({ length: Math.max(Math.ceil(states / STATES_PER_SLICE) - 1, 0) }, (_, index) => index + 1);
}

/** The checksum separates the slices of two runs that chose the same revision number. */
function partOf({ number, checksum }: Pick<RevisionRecord, 'number' | 'checksum'>, slice: string): string {
  return `r${number}-${checksum.slice(0, 8)}-${slice}`;
}
