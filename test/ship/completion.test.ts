import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { PROGRAM, tideway } from '../cli.ts';

const { stdout: script } = await tideway(['completion', 'bash']);

test.each([
  ['re', 'rehearse'],
  ['apply shop --allow', '--allow-delete --allow-empty'],
  ['rehearse . --order ', 'declared helm needs'],
  ['completion f', 'fish'],
  ['apply shop -f ', ''],
  ['nothing --', ''],
])('bash completes `tideway %s`', (line, expected) => {
  const session = `tideway() { "$NODE" "$PROGRAM" "$@"; }\n${script}\nCOMP_WORDS=(tideway "$@"); COMP_CWORD=$#; _tideway; echo "\${COMPREPLY[*]}"`;
  const env = { ...process.env, NODE: process.execPath, PROGRAM };
  const offered = execFileSync('bash', ['-c', session, 'bash', ...line.split(' ')], { env, encoding: 'utf8' });
  expect(offered.trim().split(' ').sort().join(' ')).toBe(expected);
});
