// Kustomize fails on an edit whose object is absent, which it is if a remote resource was left out.
import { RE2JS } from 're2js';
import { listAt, textAt, toYamlText, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import { identityIn } from '../../../model/object.ts';
import { parseDocuments } from '../../yaml/documents.ts';

interface Surroundings {
  /** Reads a file that the kustomization names. */
  readonly read: (path: string) => string;
  /** Whether any other file of the build holds this name. */
  readonly mentions: (name: string) => boolean;
}

/** Rewrites a kustomization so that its edits apply to the objects that are there, and pass over the others. */
export function withOptionalTargets(kustomization: JsonObject, { read, mentions }: Surroundings): JsonObject {
  const merges = listAt(kustomization, 'patchesStrategicMerge').map((entry): JsonObject => {
    const isInline = typeof entry !== 'string' || /\n|^\s*\{/.test(entry);
    return isInline ? { patch: entry } : { path: entry };
  });
  const patches = [...merges, ...listAt(kustomization, 'patches')].flatMap((entry): Json[] => {
    if (valueAt(entry, 'target')) return [entry];
    const documents = parseDocuments(textAt(entry, 'patch') ?? read(textAt(entry, 'path') ?? ''), '');
    return documents.length === 0 ? [entry] : documents.map(({ value }) => targeted(value));
  });
  const hasTarget = (entry: Json): boolean => mentions(textAt(entry, 'name') ?? '');
  const generators = (key: string): Json[] =>
    listAt(kustomization, key).filter(
      (entry) => !/merge|replace/.test(textAt(entry, 'behavior') ?? '') || hasTarget(entry),
    );
  return {
    ...kustomization,
    patches,
    patchesStrategicMerge: [],
    replicas: listAt(kustomization, 'replicas').filter(hasTarget),
    configMapGenerator: generators('configMapGenerator'),
    secretGenerator: generators('secretGenerator'),
  };
}

/** A patch with a `target` may match nothing. */
function targeted(patch: Json): JsonObject {
  const { group, kind } = identityIn(patch);
  const { name, namespace } = identityIn(valueAt(patch, 'metadata'));
  const fields = Object.entries({ group, kind, name, namespace }).filter(([, value]) => value !== '');
  return {
    patch: toYamlText(patch),
    target: Object.fromEntries(fields.map(([key, value]) => [key, RE2JS.quote(value)])),
  };
}
