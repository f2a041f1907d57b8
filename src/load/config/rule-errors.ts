// What is wrong with a rule that fits the schema: fields that do not go together, and expressions that do not compile.
import { compileErrorOf } from '../../cel/expression.ts';
import type { Path } from '../../model/json.ts';
import type { RuleSpec } from '../../needs/rules/rule.ts';
import { MATCH_VARIABLES, NEEDS_VARIABLES, WHERE_VARIABLES } from '../../needs/rules/selector.ts';

export function ruleErrors(rule: RuleSpec): { path: Path; message: string }[] {
  const { to, needs, provides, lasting, dryRun, neverReady, operator, finalizer, readyWhen, failedWhen } = rule;
  const expression = (source: string | undefined, variables = MATCH_VARIABLES): string | undefined =>
    source === undefined ? undefined : compileErrorOf(source, variables);
  const says = [needs, provides, rule.exclusive, operator, finalizer, readyWhen, failedWhen, neverReady].some(
    (field) => field !== undefined,
  );
  const checks: [Path, string | false | undefined][] = [
    [[], !says && !to && 'it says nothing; give it needs, provides, operator, finalizer, readyWhen or failedWhen'],
    [['to'], to && !needs && '`to` goes with `needs`'],
    [['needs'], needs && !to && '`needs` goes with `to`: apply, write, start, ready or delete'],
    [['lasting'], lasting && to !== 'ready' && '`lasting` goes with `to: ready`'],
    [['dryRun'], dryRun !== undefined && to !== 'write' && '`dryRun` goes with `to: write`'],
    [
      ['provides'],
      provides && !(provides.groups ?? provides.groupsFrom ?? provides.kind) && '`provides` wants `groups` or `kind`',
    ],
    [
      ['provides', 'keysFrom'],
      provides?.keysFrom &&
        !['Secret', 'ConfigMap'].includes(provides.kind ?? '') &&
        '`keysFrom` goes with `kind: Secret` or `kind: ConfigMap`',
    ],
    [['provides', 'withPodsOf'], provides?.withPodsOf && !provides.kind && '`withPodsOf` goes with `kind`'],
    [
      ['needs', 'referencesFrom'],
      needs?.referencesFrom && needs.nameFrom && 'give `referencesFrom` or `nameFrom`, not both',
    ],
    [
      ['needs'],
      (needs?.served ?? needs?.servedFrom) &&
        Object.keys(needs).some((key) => !key.startsWith('served')) &&
        '`served` and `servedFrom` go with no other key',
    ],
    [['match', 'where'], expression(rule.match.where, WHERE_VARIABLES)],
    [['needs', 'referencesFrom'], expression(needs?.referencesFrom)],
    [['needs', 'servedFrom'], expression(needs?.servedFrom)],
    ...(needs?.namespaceOf ?? []).flatMap(({ where, namespaceFrom }, index): typeof checks => [
      [['needs', 'namespaceOf', index, 'where'], expression(where, WHERE_VARIABLES)],
      [['needs', 'namespaceOf', index, 'namespaceFrom'], expression(namespaceFrom)],
    ]),
    [['provides', 'groupsFrom'], expression(provides?.groupsFrom)],
    [['provides', 'withPodsOf', 'where'], expression(provides?.withPodsOf?.where, NEEDS_VARIABLES)],
    [['needs', 'where'], expression(needs?.where, NEEDS_VARIABLES)],
    [['needs', 'nameFrom'], expression(needs?.nameFrom)],
    [['needs', 'namespaceFrom'], expression(needs?.namespaceFrom)],
    [['provides', 'keysFrom'], expression(provides?.keysFrom)],
    [['provides', 'kindsFrom'], expression(provides?.kindsFrom)],
    [['provides', 'nameFrom'], expression(provides?.nameFrom)],
    [['provides', 'namespaceFrom'], expression(provides?.namespaceFrom)],
    [['exclusive', 'namesFrom'], expression(rule.exclusive?.namesFrom)],
    [['exclusive', 'unless', 'where'], expression(rule.exclusive?.unless?.where, NEEDS_VARIABLES)],
    [['exclusive', 'onlyWith', 'where'], expression(rule.exclusive?.onlyWith?.where, NEEDS_VARIABLES)],
    [['readyWhen'], expression(readyWhen)],
    [['failedWhen'], expression(failedWhen)],
  ];
  return checks.flatMap(([path, message]) => (message ? { path, message } : []));
}
