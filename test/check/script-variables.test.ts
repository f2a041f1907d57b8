import { expect, it } from 'vitest';
import { variablesOf } from '../../src/needs/shell/variables.ts';

it.each<[string, string[]]>([
  ['run $A "${B}" ${C%/} ${D:?} $(cat $E) `cat $F` > $G', [...'ABCDEFG']],
  ['cat <<END\n$A\nEND', ['A']],
  ["exec gosu app /bin/sh -c 'run $A'", ['A']],
  ["cat <<'END'\n$A\nEND", []],
  ["awk '{print $A}' \\$B # $C", []],
  ['run ${A:-a} ${B=b} ${C:+c} $A $B $C', []],
  ['A=1; export B=2; for C in 1; do run $A $B $C; done', []],
  ['[ -n "$A" ] && [[ $B ]] && test x = "$C" && run $A $B $C', []],
  ['case $A in *) run $A $B;; esac', ['B']],
  ['if run $A', []],
])('a script cannot do without the variables in %j', (script, expected) => {
  const { expanded, handled } = variablesOf([script]);
  expect([...expanded].filter((name) => !handled.has(name)).sort()).toEqual(expected);
});

it.each(['$(', '${A:-', '[ $('])('does not throw on %s, nested 20,000 deep', (opening) => {
  const { expanded, handled } = variablesOf([opening.repeat(20_000)]);
  expect([...expanded].filter((name) => !handled.has(name))).toEqual([]);
});
