// What a chart's output can depend on, judged from its files alone. A template can use only the functions that it names.
import { createHash } from 'node:crypto';
import { compareText } from '../../../model/collections.ts';
import type { ChartInputs } from '../../config/load-options.ts';
import type { Release } from '../release.ts';

const APIS = /\bCapabilities\b(?!\.(KubeVersion|HelmVersion))/;
const LOOKUP = /\blookup\b/;
const RANDOM = /\b(rand[A-Z]\w+|uuidv4|gen(CA|Self|Signed|Private)\w*|bcrypt|htpasswd|shuffle|encryptAES)\b/;
/** These are common words too, so they count only inside an action. `keys` and `values` come in no fixed order. */
const UNORDERED = /(?<![\w.$"/-])(keys|values)\s+[.$(]|\|\s*(keys|values)\b/;
const CLOCK = /(?<![\w.$"/-])(now|ago)\b/;
const ACTION = /\{\{(?!-?\s*\/\*)[^]*?(?:\}\}|$)/g;

/** `flags` are Helm's version and flags, and `contents` the files that it sees. */
export function chartInputsOf(
  { name, namespace, postRenderer }: Release,
  flags: readonly string[],
  contents: ReadonlyMap<string, Buffer>,
): ChartInputs {
  const hash = createHash('sha256').update(
    JSON.stringify([name, flags.filter((flag) => flag !== '--skip-schema-validation')]),
  );
  const texts = [flags.join('\n')];
  let isPacked = false;
  for (const [file, content] of [...contents].sort(([a], [b]) => compareText(a, b))) {
    hash.update(`\0${file}\0${content.length}\0`).update(content);
    if (file.endsWith('.tgz')) isPacked = true;
    else if (content.includes('{{')) texts.push(content.toString('latin1'));
  }
  const actions = texts.flatMap((text) => text.match(ACTION) ?? []);
  const names = (pattern: RegExp, within = texts): boolean => isPacked || within.some((text) => pattern.test(text));
  return {
    name,
    namespace,
    digest: hash.digest('hex'),
    asksForApis: names(APIS),
    looksUp: names(LOOKUP),
    mayVary: postRenderer !== undefined || names(RANDOM) || names(UNORDERED, actions) || names(CLOCK, actions),
    mayAge: postRenderer !== undefined || names(CLOCK, actions),
  };
}
