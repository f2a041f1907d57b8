import { annotate, annotating, describeSetting, setting, type Edit } from '../../deployers/contract/edit.ts';
import type { ProposeEdits, RemedyInput, RemedyKind } from '../../deployers/contract/remedy.ts';
import { ALL_DEPLOYERS, DEPLOYERS } from '../../deployers/index.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import { addDeleteHook, HOOK_REORDERINGS, keepHookAfterSuccess } from './hook-remedies.ts';

export interface Remedy {
  /** Lower tiers are tried first: 0 reorders, 1 adds to the stacks, and 2 gives something up. */
  readonly tier: 0 | 1 | 2;
  /** Set if it only changes a number that orders both phases. */
  readonly movesWave?: boolean;
  readonly edits: ProposeEdits;
}

/** Which of the two objects is renumbered, and its offset from the other's number. */
const MOVES = [
  ['needed', 0],
  ['needed', -1],
  ['needer', 1],
  ['needer', 0],
  ['needed', 1],
  ['needer', -1],
] as const;

function renumberings(): Remedy[] {
  const numberings = ALL_DEPLOYERS.flatMap(({ remedies }) => remedies.numberings ?? []);
  const ordersBothPhases = new Map(numberings.map((one) => [one.annotation, one.ordersBothPhases]));
  return [...ordersBothPhases].flatMap(([annotation, movesWave]) =>
    MOVES.map((move): Remedy => ({ tier: 0, movesWave, edits: (input) => renumber(input, annotation, move) })),
  );
}

function renumber({ common, phase }: RemedyInput, annotation: string, [mover, offset]: (typeof MOVES)[number]): Edit[] {
  if (!common) return [];
  const numbering = DEPLOYERS[common.stack.deployer].remedies.numberings?.find((one) => one.annotation === annotation);
  if (!numbering || numbering.applies?.(common, phase) === false) return [];
  const { numberOf } = numbering;
  const [moved, anchor] = mover === 'needed' ? [common.needed, common.needer] : [common.needer, common.needed];
  const isThere = Math.sign(numberOf(moved) - numberOf(anchor)) === offset;
  return isThere ? [] : [annotate(moved, annotation, numberOf(anchor) + offset)];
}

/** Drops the `dependsOn` entry or the change rule that closes a loop. */
function withoutStatedOrder({ waits }: RemedyInput): Edit[] {
  for (const { kind, imposedBy, at } of waits.map(reasonOf)) {
    if (kind !== 'order' || imposedBy !== 'author' || !at || !('object' in at)) continue;
    const object = at.object as KubeObject;
    const [, section, key] = at.path;
    if (section === 'annotations') {
      return [{ object, field: `${key}`, says: `remove ${key} from %`, change: annotating({ [key!]: undefined }) }];
    }
    if (section !== 'dependsOn') continue;
    const entries = listAt(object.body, 'spec', 'dependsOn');
    const name = textAt(entries[Number(key)], 'name');
    const change = (copy: KubeObject): KubeObject =>
      setting(
        ['spec', 'dependsOn'],
        listAt(copy.body, 'spec', 'dependsOn').filter((entry) => entry !== entries[Number(key)]),
      )(copy);
    return [{ object, field: `dependsOn ${name}`, says: `remove ${name} from the dependsOn of %`, change }];
  }
  return [];
}

function keep({ plan, phase, needed, stackOf, missesWindow }: RemedyInput): Edit[] {
  if (phase !== 'teardown' || !missesWindow) return [];
  // An object survives only if its Namespace and its CRD are kept too.
  const containers = plan.input.knowledge.containments
    .filter(({ container: holder, members }) => plan.lifecyclesOf(holder)[0]?.removal && members.includes(needed))
    .map(({ container: holder }) => holder);
  return [needed, ...containers].flatMap((object) => DEPLOYERS[stackOf(object).deployer].keep(object) ?? []);
}

function failOpen({ code, reason: { at, objects } }: RemedyInput): Edit[] {
  const object = objects?.[1];
  if (code !== 'webhook-unavailable' || !object || !at || !('path' in at) || at.path[0] !== 'webhooks') return [];
  const field = `webhooks[${at.path[1]}].failurePolicy`;
  return [
    { object, field, ...describeSetting(`${field}: Ignore`), change: setting([...at.path, 'failurePolicy'], 'Ignore') },
  ];
}

function ofDeployers(kind: RemedyKind): ProposeEdits[] {
  return ALL_DEPLOYERS.flatMap(({ remedies }) => remedies[kind] ?? []);
}

function inTier(tier: Remedy['tier'], proposals: readonly ProposeEdits[]): Remedy[] {
  return proposals.map((edits) => ({ tier, edits }));
}

/** Within a tier, the first of equally small fixes wins. */
export const REMEDIES: readonly Remedy[] = [
  ...inTier(0, ofDeployers('setting')),
  ...renumberings(),
  ...inTier(0, [...ofDeployers('renumber'), withoutStatedOrder, ...ofDeployers('addOrder'), ...HOOK_REORDERINGS]),
  ...inTier(1, [addDeleteHook, ...ofDeployers('split')]),
  ...inTier(2, [keepHookAfterSuccess, ...ofDeployers('orphan'), keep, failOpen]),
];
