// The KRM function protocol: one ResourceList in, and one out.
import * as v from 'valibot';
import type { LiveObject } from '../../kube/live-object.ts';
import { fromJsonText, toJsonText, type Json } from '../../model/json.ts';
import type { SynthesisResult } from '../api/types.ts';

const LIST = { apiVersion: 'config.kubernetes.io/v1', kind: 'ResourceList' };
const INPUT_KEY = 'eno.azure.io/input-key';
export const MOST_RESULTS = 20;
const LONGEST_RESULT = 2000;
const MOST_TAGS = 20;

const ListSchema = v.object({
  apiVersion: v.optional(v.string()),
  kind: v.optional(v.picklist([LIST.kind, ''])),
  items: v.nullish(v.array(v.custom<Json>(() => true))),
  results: v.nullish(
    v.array(
      v.object({
        message: v.nullish(v.string(), ''),
        severity: v.nullish(v.picklist(['error', 'warning', 'info', ''])),
        tags: v.nullish(v.record(v.string(), v.string())),
      }),
    ),
  ),
});

export class SynthesisError extends Error {
  readonly results: readonly SynthesisResult[];

  constructor(results: readonly SynthesisResult[] | string) {
    const all =
      typeof results === 'string'
        ? [{ message: `Synthesizer error: ${results}`, severity: 'error' as const }]
        : results;
    super(all[0]?.message);
    this.results = all;
  }
}

export function inputList(inputs: ReadonlyMap<string, LiveObject>, optionalRefs: readonly string[]): Buffer {
  const items = [...inputs].map(([key, { metadata, ...object }]) => ({
    ...object,
    metadata: { ...metadata, annotations: { ...metadata.annotations, [INPUT_KEY]: key } },
  }));
  const functionConfig = { apiVersion: 'v1', kind: 'ConfigMap', optionalRefs };
  return Buffer.from(`${toJsonText({ ...LIST, items: items.length > 0 ? items : null, functionConfig })}\n`);
}

/** Parses a ResourceList, with error results sorted first. No message quotes the output, which may hold Secrets. */
export function parseOutput(stdout: Buffer): { items: Json[]; results: SynthesisResult[] } {
  const text = new TextDecoder().decode(stdout);
  if (text.trim() === '') throw new SynthesisError('it wrote nothing to standard output');
  let value: Json;
  try {
    value = fromJsonText(text);
  } catch {
    throw new SynthesisError('its standard output is not one JSON value');
  }
  const parsed = v.safeParse(ListSchema, value, { abortEarly: true });
  // Any other object would pass for an empty list, and prune everything.
  if (!parsed.success || (parsed.output.kind !== LIST.kind && !parsed.output.items && !parsed.output.results)) {
    const field = parsed.issues && v.getDotPath(parsed.issues[0]);
    throw new SynthesisError(`its output is not a ResourceList${field ? `: ${field} is not as it should be` : ''}`);
  }
  const results = (parsed.output.results ?? []).map(({ message, severity, tags }): SynthesisResult => {
    const kept = tags && Object.fromEntries(Object.entries(tags).slice(0, MOST_TAGS));
    return { message, severity: severity || 'info', tags: kept ?? undefined };
  });
  const rank = ({ severity }: SynthesisResult): number => ['error', 'warning', 'info'].indexOf(severity);
  return {
    items: parsed.output.items ?? [],
    results: results.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_RESULTS),
  };
}

/** Masks Secret values in results, and then truncates them for a status. */
export function sanitizeResults(
  results: readonly SynthesisResult[],
  mask: (text: string) => string,
): SynthesisResult[] {
  const clean = (text: string, longest: number): string => mask(text).slice(0, longest);
  return results.map(({ message, severity, tags }) => ({
    message: clean(message, LONGEST_RESULT),
    severity,
    tags: tags && Object.fromEntries(Object.entries(tags).map(([key, text]) => [clean(key, 100), clean(text, 200)])),
  }));
}
