// The format of tideway.lock.
import { dump } from 'js-yaml';
import * as v from 'valibot';
import { fieldName } from '../../kube/field-path.ts';
import { compareText } from '../../model/collections.ts';
import { problemAt } from '../../model/problem.ts';
import { kindOfPath, readText } from '../files/files.ts';
import type { LoadMessages } from '../result/result.ts';
import { parseDocuments } from '../yaml/documents.ts';
import { pathOfIssue } from '../yaml/schema-issues.ts';
import { digestOf } from './pin.ts';
import { canonicalUrl, withoutCredentials, type Remote } from './remote.ts';

export const LOCK_NAME = 'tideway.lock';
const HEADING = '# Written by `tideway check --fetch`. Commit it. To move a pin, delete its entry and fetch again.\n';

const text = v.string('put it in quotes');
const digest = v.pipe(text, v.regex(/^sha\d+:[0-9a-f]+$/, 'expected a digest such as sha256:…'));
const commit = v.pipe(text, v.regex(/^[0-9a-f]{40,64}$/, 'expected a full commit'));

const Entry = v.variant(
  'kind',
  [
    v.object({ kind: v.literal('git'), url: text, ref: text, commit }),
    v.object({ kind: v.literal('chart'), url: text, name: text, ref: text, version: text, digest }),
    v.object({ kind: v.literal('artifact'), url: text, ref: text, digest }),
    v.object({ kind: v.literal('file'), url: text, digest }),
  ],
  'expected git, chart, artifact or file',
);
const Lock = v.object({
  version: v.literal(1, 'this release reads only version 1'),
  sources: v.nullable(v.array(Entry), []),
});

/** A source as the manifests name it. */
interface SourceName {
  readonly kind: Remote['kind'];
  readonly url: string;
  readonly name?: string;
  readonly ref?: string;
}

export interface LockEntry extends SourceName {
  readonly commit?: string;
  readonly version?: string;
  readonly digest?: string;
}

/** The file is committed, so it holds no password, and only a hash of a query, which may be a token. */
export function sourceNameOf(remote: Remote): SourceName {
  const { kind } = remote;
  const safe = withoutCredentials(remote.url).replace(/\?.*/, (query) => `?${digestOf(query).slice(7, 19)}`);
  if (kind === 'file') return { kind, url: safe };
  const url = canonicalUrl(safe);
  return kind === 'chart'
    ? { kind, url, name: remote.name, ref: remote.digest ?? remote.version }
    : { kind, url, ref: remote.revision };
}

export function keyOfSource({ kind, url, name, ref }: SourceName): string {
  return JSON.stringify([kind, url, name, ref]);
}

export function readLock(path: string, file: string, messages: LoadMessages): Map<string, LockEntry> {
  const documents = kindOfPath(path) ? parseDocuments(readText(path, messages, file) ?? '', file, messages) : [];
  const entries = documents.flatMap((document): LockEntry[] => {
    // Valibot's own messages would quote the file.
    const result = v.safeParse(Lock, document.value, { message: 'it is missing, or of the wrong type' });
    for (const issue of result.issues ?? []) {
      const at = pathOfIssue(issue);
      const message = `${fieldName(at) || 'the file'}: ${issue.message}`;
      messages.problems.push(problemAt({ file, line: document.lineOf(at) }, message));
    }
    return result.success ? result.output.sources : [];
  });
  return new Map(entries.map((entry) => [keyOfSource(entry), entry]));
}

export function lockText(entries: ReadonlyMap<string, LockEntry>): string {
  const sources = [...entries].sort(([a], [b]) => compareText(a, b)).map(([, entry]) => entry);
  return HEADING + dump({ version: 1, sources }, { lineWidth: -1 });
}
