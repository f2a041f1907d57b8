// The user's values, read from the flags that Helm gets, and given to Helm again in a later revision.
import { leavesOf } from '../../../kube/secrets/inner-values.ts';
import { MASKED_VALUE } from '../../../kube/secrets/mask.ts';
import type { UserValues } from '../../../model/chart-release.ts';
import {
  fromJsonText,
  isRecord,
  toJsonText,
  toYamlText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import { listed } from '../../../model/phrases.ts';
import { attempt } from '../../../model/problem.ts';
import { formatPath, lastKeyOf, leavesWithPaths, mapLeaves, type Leaf } from '../../../kube/value-paths.ts';
import type { ReusedValues } from '../../config/load-options.ts';
import { LoadMessages, renderFailed } from '../../result/result.ts';
import { parseDocuments, parseValue } from '../../yaml/documents.ts';
import { overlaid } from '../../yaml/transform-values.ts';
import type { Release } from '../release.ts';
import { keysUsedInSecrets } from '../render-errors.ts';
import type { Sandbox } from '../sandbox.ts';
import { assign, parseAssignments, parseJsonAssignments, parsePath, type Assignment } from './set-values.ts';

const REUSED_FILE = 'values-0.yaml';

type Layer = JsonObject | Assignment[] | undefined;

/** Helm's flags for values, in the order in which it applies them. `read` gives a file's text. */
const LAYERS: Record<string, (argument: string, read: (file: string) => string) => Layer> = {
  '--values=': (file, read) => valuesIn(read(file)),
  '--set-json=': (text) => (text.trim().startsWith('{') ? valuesIn(text) : parseJsonAssignments(text)),
  '--set=': (text) => parseAssignments(text, false),
  '--set-string=': (text) => parseAssignments(text, true),
  '--set-file=': (text, read) =>
    parseAssignments(text, true)?.map(({ path, value }) => ({
      path,
      value: mapLeaves(value, (file) => read(String(file.value))),
    })),
  '--set-literal=': (text) => {
    const path = parsePath(text.split('=', 1)[0]!.replaceAll('\\', '\\\\'));
    return path && [{ path, value: text.slice(text.indexOf('=') + 1) }];
  },
};

interface GivenValues {
  /** Helm's flags, with those that give it the reused values. */
  readonly flags: readonly string[];
  readonly values: UserValues | undefined;
}

export function givenValues(flags: readonly string[], release: Release, sandbox: Sandbox): GivenValues {
  const layers = Object.entries(LAYERS).flatMap(([prefix, layerOf]) =>
    flags
      .filter((flag) => flag.startsWith(prefix))
      .map((flag) => layerOf(flag.slice(prefix.length), (file) => sandbox.textOf(file) ?? '')),
  );
  const reused = release.reused?.unlessGiven && layers.length > 0 ? undefined : release.reused;
  const merged = layers.reduce<JsonObject | undefined>(withLayer, reused ? withIntegers(reused.values) : {});
  refuseMasks(merged);
  const values = merged && asUserValues(merged, secretTest(release, reused, sandbox), reused?.unlessGiven);
  if (!reused) return { flags, values };

  sandbox.write(REUSED_FILE, toYamlText(reused.values.tree));
  // Any --set wins over every file, so an integer is set again only where nothing has replaced it.
  const integers = reused.values.integers.flatMap((path) => {
    const value = valueAt(merged, ...path);
    return typeof value === 'bigint' && value == valueAt(reused.values.tree, ...path)
      ? `--set=${formatPath(path)}=${value}`
      : [];
  });
  return { flags: [`--values=${REUSED_FILE}`, ...integers, ...flags], values };
}

/** Reads a values file as Helm does: its documents are merged in order. `name` is for messages. */
export function parseValues(text: string, name: string, lenient = false): JsonObject {
  const messages = new LoadMessages();
  const documents = parseDocuments(text, name, messages, lenient).map(({ value }) => value);
  if (messages.problems.length === 0 && documents.every(isRecord)) return documents.reduce(overlaid, {});
  throw renderFailed(`${name} is not a YAML map of values`);
}

function refuseMasks(values: JsonObject | undefined): void {
  const keys = leavesWithPaths(values).flatMap(({ path, value }) => (value === MASKED_VALUE ? formatPath(path) : []));
  if (keys.length === 0) return;
  throw renderFailed(`a mask is given as ${listed(keys)}; save values with \`tideway get values --show-secrets\``);
}

/** Here a `bigint` stands for an integer of `--set`, and Helm reads every number of a file as a float. */
function valuesIn(text: string): JsonObject | undefined {
  const values = attempt(() => parseValues(text, '', true));
  return values && mapLeaves(values, ({ value }) => (typeof value === 'bigint' ? Number(value) : value));
}

function withLayer(base: JsonObject | undefined, layer: Layer): JsonObject | undefined {
  if (!base || !layer) return undefined;
  if (!Array.isArray(layer)) return overlaid(base, layer);
  return layer.every((assignment) => assign(base, assignment)) ? base : undefined;
}

function withIntegers({ tree, integers }: UserValues): JsonObject {
  const paths = new Set(integers.map(formatPath));
  return mapLeaves(tree, ({ path, value }) =>
    paths.has(formatPath(path)) ? BigInt(value!) : typeof value === 'bigint' ? Number(value) : value,
  );
}

function asUserValues(merged: JsonObject, isSecret: (leaf: Leaf) => boolean, inherited?: boolean): UserValues {
  const leaves = leavesWithPaths(merged);
  return {
    // It has the form that the ledger gives back, so that the two can be compared.
    tree: fromJsonText(toJsonText(merged)) as JsonObject,
    integers: leaves.filter(({ value }) => typeof value === 'bigint').map(({ path }) => path),
    secrets: leaves.filter(isSecret).map(({ path }) => path),
    ...(inherited && { inherited }),
  };
}

function secretTest(release: Release, reused: ReusedValues | undefined, sandbox: Sandbox): (leaf: Leaf) => boolean {
  let keys: Set<string> | undefined;
  const wereSecret = new Set(reused?.values.secrets.map(formatPath));
  const fromSecrets = new Set(release.secretValues?.flatMap(textsIn));
  return ({ path, value }) =>
    value !== null &&
    typeof value !== 'boolean' &&
    (fromSecrets.has(String(value)) ||
      wereSecret.has(formatPath(path)) ||
      (keys ??= keysUsedInSecrets(sandbox)).has(lastKeyOf(path)));
}

/** What a Secret's value can become: itself, the values of a file, or those of a `--set`. */
function textsIn(secret: string): string[] {
  const assigned = parseAssignments(`key=${secret}`, false)?.map(({ value }) => value) ?? [];
  const forms: (Json | undefined)[] = [secret, parseValue(secret), valuesIn(secret), ...assigned];
  return forms.flatMap((form) => leavesOf(form)).map(([, text]) => text);
}
