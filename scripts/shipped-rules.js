import { readdirSync, readFileSync } from 'node:fs';
import { load } from 'js-yaml';

/** The rule files as data, for the bundle: to read and check them would take most of the time of a small run. */
export function compiledRules() {
  return readdirSync('rules')
    .sort()
    .flatMap((name) => {
      const file = `rules/${name}`;
      const text = readFileSync(file, 'utf8');
      const starts = text.split('\n').flatMap((line, index) => (line.startsWith('  - ') ? index + 1 : []));
      return load(text).rules.map((rule, index) => ({
        ...rule,
        origin: { file, line: starts[index] },
        source: 'shipped',
      }));
    });
}
