import { isAddressKey, isCredentialKey, readsAsWords } from '../../../kube/secrets/classify.ts';
import { innerValuesOf, isSecretSetting, leavesOf, type KeyValue } from '../../../kube/secrets/inner-values.ts';
import { MASK, type SecretValue } from '../../../kube/secrets/mask.ts';
import { isRecord } from '../../../model/json.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { parseValue } from '../../yaml/documents.ts';
import { asSecretValue } from '../render-errors.ts';
import type { Sandbox } from '../sandbox.ts';
import type { Release } from './release.ts';

/**
 * The values of a release that may be secret. A chart that fails renders no Secret to tell by, so these are the values
 * whose key suggests a credential or is used in a Secret's template, and those that look like no ordinary setting.
 */
export function secretsOfRelease(release: Release, sandbox: Sandbox, context: LoadContext): SecretValue[] {
  const { values, set = [], setString = [], secretValues = [] } = release;
  const textsNamed = (pattern: RegExp): string[] =>
    sandbox.names.filter((name) => pattern.test(name)).map((name) => sandbox.textOf(name)!);
  const inline = [
    ...values.flatMap((each) => ('text' in each ? settingsIn(each.text) : [])),
    ...[...set, ...setString].flatMap(settingsInFlag),
  ];
  const given = [...inline, ...textsNamed(/^values-\d+\.yaml$/).flatMap(settingsIn)];
  const secretKeys = keysUsedInSecrets(textsNamed(/\/templates\//));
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

function keysUsedInSecrets(templates: readonly string[]): Set<string> {
  const documents = templates.flatMap((text) => text.split(/^---/m));
  const paths = documents
    .filter((text) => /\bkind"?: *["']?Secret\b/.test(text))
    .flatMap((text) => text.match(/\.Values\.[\w.]+/g) ?? []);
  return new Set(paths.map((path) => path.split('.').at(-1)!).filter((key) => !isAddressKey(key)));
}
