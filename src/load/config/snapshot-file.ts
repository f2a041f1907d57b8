// Reads and writes the file of `tideway snapshot`.
import { dump } from 'js-yaml';
import * as v from 'valibot';
import { Snapshot, SNAPSHOT_FORMAT, type SnapshotData } from '../../kube/snapshot/snapshot.ts';
import { valueAt } from '../../model/json.ts';
import { InputError, problemAt, throwIfAny } from '../../model/problem.ts';
import { readText } from '../files/files.ts';
import { LoadMessages } from '../result/result.ts';
import { parseDocuments } from '../yaml/documents.ts';
import { describeIssue, pathOfIssue } from '../yaml/schema-issues.ts';

const HEADING = '# Written by `tideway snapshot`, for `tideway check --snapshot`. It holds no value of any Secret.\n';

const text = v.string('expected text');
const texts = v.array(text, 'expected a list');
const mapOf = <T extends v.GenericSchema>(value: T): v.GenericSchema<unknown> =>
  v.pipe(
    v.custom<Record<string, unknown>>((input) => !Array.isArray(input), 'expected a map'),
    v.record(text, value, 'expected a map'),
  );

const records = v.array(
  v.looseObject(
    {
      name: text,
      namespace: v.optional(text),
      finalizers: v.optional(texts),
      owners: v.optional(texts),
      keys: v.optional(texts),
      deployedBy: v.optional(text),
      labels: v.optional(mapOf(text)),
      annotations: v.optional(mapOf(text)),
    },
    'expected a map with a name',
  ),
  'expected a list',
);

/** A later release may add fields to format 1, so unknown ones are let through. */
const SnapshotSchema = v.looseObject({
  takenAt: v.pipe(
    text,
    v.check(
      (time) => /^\d{4}-\d\d-\d\dT/.test(time) && !Number.isNaN(Date.parse(time)),
      'expected a time such as 2026-01-31T12:00:00Z',
    ),
  ),
  kubernetes: v.optional(v.pipe(text, v.regex(/^v?\d+\.\d+[\w.+-]*$/, 'expected a version such as v1.34.1'))),
  nodes: v.optional(v.pipe(v.number('expected a number'), v.integer('expected a whole number'), v.minValue(0))),
  argocd: v.optional(
    v.looseObject(
      {
        version: v.optional(v.pipe(text, v.regex(/^\d+\.\d+$/, 'expected a version such as "3.4"'))),
        healthChecks: v.optional(texts),
        awaitsSync: v.optional(v.literal(true, 'expected true')),
      },
      'expected a map',
    ),
  ),
  nodeDetails: v.optional(records),
  kinds: mapOf(texts),
  objects: mapOf(records),
  unseen: v.array(
    v.pipe(
      v.looseObject(
        { kind: v.optional(text), apiVersion: v.optional(text), why: text, except: v.optional(texts) },
        'expected a map',
      ),
      v.check(({ kind, apiVersion }) => !kind !== !apiVersion, 'expected either kind or apiVersion'),
    ),
    'expected a list',
  ),
  end: v.literal(true, 'expected true'),
});

/** Each object takes one line, so that a diff shows which have changed. `end` shows that the file is whole. */
export function snapshotText({ kinds, objects, unseen, nodeDetails, ...head }: SnapshotData): string {
  const part = (value: object, flowLevel: number): string =>
    dump(value, { flowLevel, lineWidth: -1, noRefs: true, skipInvalid: true });
  return [HEADING, part(head, -1), part({ unseen, kinds, nodeDetails }, 2), part({ objects }, 3), 'end: true\n'].join(
    '',
  );
}

/** It throws an `InputError` that names the line of each mistake. */
export function readSnapshot(path: string, file: string): Snapshot {
  const messages = new LoadMessages();
  const contents = readText(path, messages, file);
  throwIfAny(messages.problems);
  return parseSnapshot(contents!, file);
}

export function parseSnapshot(contents: string, file: string): Snapshot {
  const messages = new LoadMessages();
  const [document, second] = parseDocuments(contents, file, messages);
  // Of two lists of one kind the last would count, and all that the first has would seem to be missing.
  const twice = messages.assumed.map(({ origin }) => problemAt(origin!, 'a key is given twice'));
  throwIfAny([...messages.problems, ...twice]);
  const refusal = (line: number, message: string): InputError => new InputError([{ file, line, message }]);
  const format = valueAt(document?.value, 'snapshot');
  if (!document || typeof format !== 'number') {
    throw refusal(document?.origin.line ?? 1, 'this is not a snapshot; write one with `tideway snapshot`');
  }
  if (format !== SNAPSHOT_FORMAT) {
    const message = `this snapshot has format ${format}, and this version of Tideway reads format ${SNAPSHOT_FORMAT}`;
    throw refusal(document.lineOf(['snapshot']), message);
  }
  if (second) throw refusal(second.origin.line, 'a snapshot is one document, of one cluster');
  if (valueAt(document.value, 'end') === undefined) {
    throw refusal(contents.trimEnd().split('\n').length, 'the snapshot is cut short; take it again');
  }
  const [issue] = v.safeParse(SnapshotSchema, document.value, { abortEarly: true }).issues ?? [];
  if (issue) throw refusal(document.lineOf(pathOfIssue(issue)), describeIssue(issue));
  return new Snapshot(document.value as unknown as SnapshotData, file, document.lineOf);
}
