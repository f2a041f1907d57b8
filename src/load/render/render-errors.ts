// Keeps secret values out of the errors of Helm and Kustomize.
import { posix } from 'node:path';
import { isAddressKey, isCredentialKey, readsAsWords } from '../../kube/secrets/classify.ts';
import { innerValuesOf, isSecretSetting, leavesOf, type KeyValue } from '../../kube/secrets/inner-values.ts';
import { MASK, maskerOfValues } from '../../kube/secrets/mask.ts';
import { asSecretValue, secretValuesOf, type SecretValue } from '../../kube/secrets/values.ts';
import { isRecord, listAt, recordAt, textAt, textsAt, type Json, type JsonObject } from '../../model/json.ts';
import type { Problem } from '../../model/problem.ts';
import type { LoadContext } from '../context/load-context.ts';
import { withoutReason } from '../context/trust-boundary.ts';
import { ProgramFailure } from '../programs/run-program.ts';
import { renderFailed, type InvalidSource } from '../result/result.ts';
import { parseDocuments, parseValue } from '../yaml/documents.ts';
import type { Release } from './release.ts';
import type { Sandbox } from './sandbox.ts';

/** Masks secret values in a failure of Helm or Kustomize on `files`. Other errors are returned unchanged. */
export function maskedFailure(
  error: unknown,
  files: readonly string[],
  secrets: () => readonly SecretValue[],
  context: LoadContext,
  redact = (stderr: string) => stderr,
): unknown {
  if (!(error instanceof ProgramFailure)) return error;
  if (files.some((file) => context.boundary.isOutside(file)))
    return renderFailed(withoutReason(`${error.program} failed`));
  const read = context.options.live?.secrets?.() ?? [];
  const mask = maskerOfValues([...secrets(), ...read.flatMap(secretValuesOf)]);
  return error.masked((stderr) => mask(redact(stderr)));
}

/** Builds the error for a renderer's invalid output. `what` names it, such as `what FILE:LINE renders`. */
export function invalidOutput(
  what: string,
  { message }: Problem,
  files: readonly string[],
  context: LoadContext,
): InvalidSource {
  const isOutside = files.some((file) => context.boundary.isOutside(file));
  return renderFailed(isOutside ? withoutReason(`${what} is not valid`) : `${what} is not valid: ${message}`);
}

/**
 * The values of a release that may be secret. A chart that fails renders no Secret to tell by, so these are the values
 * whose key suggests a credential or is used in a Secret's template, and those that look like no ordinary setting.
 */
export function secretsOfRelease(release: Release, sandbox: Sandbox, context: LoadContext): SecretValue[] {
  const { values, set = [], setString = [], setJson = [], setLiteral = [], secretValues = [] } = release;
  const textsNamed = (pattern: RegExp): string[] =>
    [...sandbox.contents].flatMap(([name, content]) => (pattern.test(name) ? content.toString() : []));
  const inline = [
    ...values.flatMap((each) => ('text' in each ? settingsIn(each.text) : [])),
    ...[...set, ...setString].flatMap(settingsInFlag),
    ...setJson.flatMap((flag) => [...settingsIn(flag.replace(/^([^={]*)=/, '$1: ')), ...settingsInFlag(flag)]),
    ...setLiteral.map(split).map(([key, value]): KeyValue => [key.split('.').at(-1)!, value]),
  ];
  const given = [...inline, ...textsNamed(/^values-\d+\.yaml$/).flatMap(settingsIn)];
  const secretKeys = keysUsedInSecrets(sandbox);
  const isSecretKey = (key: string): boolean => isCredentialKey(key) || secretKeys.has(key);
  const isSecret = ([key, value]: KeyValue): boolean =>
    isSecretKey(key) || (isSecretSetting(key, value) && !readsAsWords(value));
  return [
    ...given.filter(isSecret),
    ...textsNamed(/\/values\.yaml$/)
      .flatMap(settingsIn)
      .filter(([key]) => isCredentialKey(key)),
    ...textsNamed(/^file-\d+$/).map((text): KeyValue => ['', text]),
    ...secretValues.flatMap((text): KeyValue[] => [['', text], ...settingsIn(text)]),
    // An Application or a ConfigMap of a mapped repository may have supplied these.
    ...(context.boundary.mapsOutside ? inline : []),
  ].map(asSecretValue);
}

/** Masks the places where Helm quotes a value, or a piece of one that it took for something else. */
export function withoutQuotedValues(stderr: string, { set = [], setString = [] }: Release): string {
  return stderr
    .replace(/(failed parsing --set-json data).*/s, '$1; write KEY=JSON')
    .replace(/^(\s{0,40}- at '[^'\n]*': )'.*'( does not match pattern .*| is not valid [\w-]+).*/gm, `$1'${MASK}'$2`)
    .replace(/unknown anchor '[^'\n]*' referenced/g, 'unknown alias; quote a value that starts with *')
    .replace(/(failed parsing --set\S* data: key (?:map )?)"(.*)"( has no value)/g, (whole, start, key: string, end) =>
      [...set, ...setString].includes(key) ? whole : `${start}"${MASK}"${end}; write a comma in a value as \\,`,
    );
}

function settingsIn(text: string): KeyValue[] {
  const value = parseValue(text);
  return isRecord(value) ? leavesOf(value) : innerValuesOf('', text).map((inner) => ['', inner]);
}

/** Helm ends a value at a comma, so what follows one may be the rest of a password. */
function settingsInFlag(flag: string): KeyValue[] {
  let key = '';
  return flag.split(/(?<!\\),/).map((part) => {
    const equals = part.indexOf('=');
    if (equals >= 0) key = /([^.[\]]*)(\[\d+\])*$/.exec(part.slice(0, equals).slice(-200))?.[1] ?? '';
    return [key, part.slice(equals + 1).replace(/^\{|\}$|\\(?=.)/g, '')];
  });
}

/** The last keys of the values that a chart's Secrets are made from, without those of hosts, ports and names. */
export function keysUsedInSecrets({ contents }: Sandbox): Set<string> {
  const templates = [...contents].flatMap(([name, content]) =>
    name.includes('/templates/') ? content.toString() : [],
  );
  const documents = templates.flatMap((text) => text.split(/^---/m));
  const paths = documents
    .filter((text) => /\bkind"?: *["']?Secret\b/.test(text))
    .flatMap((text) => text.match(/\.Values\.[\w.]+/g) ?? []);
  return new Set(paths.map((path) => path.split('.').at(-1)!).filter((key) => !isAddressKey(key)));
}

export function secretsOfOverlay(sandbox: Sandbox, edits: JsonObject, context: LoadContext): SecretValue[] {
  const own = [...sandbox.contents].flatMap(([name, content]) => {
    const text = content.toString();
    const documents = /secret/i.test(text) ? parseDocuments(text, name) : [];
    return documents.flatMap(({ value }) => {
      const kind = textAt(value, 'kind');
      if (kind === 'Secret') return secretValuesOf(recordAt(value));
      const generators = kind === 'SecretGenerator' ? [value] : listAt(value, 'secretGenerator');
      const read = (file: string): string => sandbox.textOf(posix.join(posix.dirname(name), file)) ?? '';
      return generators.flatMap((generator) => sourcesOf(generator, read)).map(asSecretValue);
    });
  });
  // An Application or a Kustomization of a mapped repository may have supplied the edits.
  return [...own, ...(context.boundary.mapsOutside ? leavesOf(edits).map(asSecretValue) : [])];
}

function sourcesOf(generator: Json, read: (file: string) => string): KeyValue[] {
  const envFiles = [...textsAt(generator, 'envs'), textAt(generator, 'env') ?? ''];
  const assignments = [...textsAt(generator, 'literals'), ...envFiles.flatMap((file) => read(file).split('\n'))];
  return [
    ...assignments.map(split),
    ...textsAt(generator, 'files')
      .map(split)
      .map(([key, file]): KeyValue => [key, read(file)]),
  ];
}

/** With no equals sign, all of it is the value. */
function split(assignment: string): KeyValue {
  const equals = assignment.indexOf('=');
  return [assignment.slice(0, Math.max(equals, 0)), assignment.slice(equals + 1).replace(/^(["'])(.*)\1$/, '$2')];
}
