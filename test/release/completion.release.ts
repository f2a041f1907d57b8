import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, test } from 'vitest';
import { folderWith, PROGRAM } from '../cli.ts';
import { freshNamespace } from '../control-plane/live.ts';
import { asYaml, configMap } from '../engine/objects.ts';
import { run } from './built.ts';
import { TOOLS } from './tools.ts';

const home = folderWith({
  tideway: `#!/bin/sh\nexec node '${PROGRAM}' "$@"\n`,
  'shop.yaml': asYaml([configMap('shop')]),
  'bank.yaml': asYaml([configMap('bank')]),
});
chmodSync(join(home, 'tideway'), 0o755);
const env = { HOME: home, PATH: [home, TOOLS, process.env.PATH].join(delimiter) };
const namespace = await freshNamespace();
for (const name of ['shop', 'bank'])
  await run('tideway', ['apply', name, '-f', `${name}.yaml`, '-n', namespace], home, env);

/** Each prints what the shell offers for $LINE. zsh completes only on a terminal, so `compadd` is replaced there. */
const SESSIONS = {
  bash: `source <(tideway completion bash); read -ra COMP_WORDS <<< "\${LINE//=/ = }"
    [[ $LINE == *' ' ]] && COMP_WORDS+=(''); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _tideway; echo "\${COMPREPLY[*]}"`,
  zsh: `autoload compinit; compinit -uD; source <(tideway completion zsh); compadd() { print -l \${(P)2} }; _files() { }
    words=("\${(@s: :)LINE}"); CURRENT=$#words; $_comps[tideway]`,
  fish: `cd (mktemp -d $HOME/XXXX); tideway completion fish | source; complete -C "$LINE"`,
};

describe.concurrent.for(Object.entries(SESSIONS))('%s', ([shell, session]) => {
  test.for([
    ['reh', 'rehearse'],
    [`delete -n ${namespace} `, 'bank shop'],
    [`why --namespace=${namespace} s`, 'shop'],
    [`rollback -n ${namespace} shop `, ''],
    ['status --context nowhere ', ''],
  ])('completes `tideway %s`', async ([line, expected], { expect }) => {
    const { stdout, stderr } = await run(shell, ['-c', session], home, { ...env, LINE: `tideway ${line}` });
    expect([stdout.trim().split(/\s+/).sort().join(' '), stderr]).toEqual([expected, '']);
  });
});
