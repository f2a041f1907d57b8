import type { ProposeEdits, RemedyInput, RemedyKind } from '../../deployers/contract/deployer.ts';
import { annotate, describeSetting, setting, type Edit } from '../../deployers/contract/edit.ts';
import { ALL_DEPLOYERS, DEPLOYERS } from '../../deployers/index.ts';
import { afterTheRollout, EARLY_HOOK_REMEDIES } from './early-hooks.ts';
import { addDeleteHook, HOOK_REORDERINGS, keepHookAfterSuccess } from './hook-remedies.ts';
import { stopOldPodsFirst } from './rolling-update.ts';
import { STATED_ORDER_REMOVALS } from './stated-order.ts';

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

function keep({ plan, phase, needed, stackOf, missesWindow }: RemedyInput): Edit[] {
  if (phase !== 'teardown' || !missesWindow) return [];
  // An object survives only if its Namespace and its CRD are kept too.
  const containers = plan.input.knowledge.containments
    .filter(({ container, members }) => plan.lifecyclesOf(container)[0]?.removal && members.includes(needed))
    .map(({ container }) => container);
  return [needed, ...containers]
    .flatMap((object) => DEPLOYERS[stackOf(object).deployer].keep(object) ?? [])
    .map((edit) => ({ ...edit, cost: 'A teardown then leaves % on the cluster.' }));
}

function failOpen({ code, reason: { at, objects } }: RemedyInput): Edit[] {
  const object = objects?.[1];
  if (code !== 'webhook-unavailable' || !object || !at || !('path' in at) || at.path[0] !== 'webhooks') return [];
  const field = `webhooks[${at.path[1]}].failurePolicy`;
  const change = setting([...at.path, 'failurePolicy'], 'Ignore');
  const cost = 'Writes then pass unchecked whenever the backend of % is down.';
  return [{ object, field, ...describeSetting(`${field}: Ignore`), change, cost }];
}

function ofDeployers(kind: RemedyKind): ProposeEdits[] {
  return ALL_DEPLOYERS.flatMap(({ remedies }) => remedies[kind] ?? []);
}

/** A loop of stated orders must lose one. In a loop with a need, the orders may well be right, so they go last. */
function inLoopOfOrders(propose: ProposeEdits): ProposeEdits {
  return (input) => (input.code === 'order-cycle' ? propose(input) : []);
}

function inTier(tier: Remedy['tier'], proposals: readonly ProposeEdits[]): Remedy[] {
  return proposals.map((edits) => ({ tier, edits }));
}

/** Within a tier, the first of equally small fixes wins. */
export const REMEDIES: readonly Remedy[] = [
  ...inTier(0, [stopOldPodsFirst, ...ofDeployers('setting')]),
  ...renumberings(),
  ...inTier(0, [
    ...ofDeployers('renumber'),
    ...STATED_ORDER_REMOVALS.map(inLoopOfOrders),
    ...ofDeployers('addOrder'),
    ...HOOK_REORDERINGS,
  ]),
  ...inTier(0, EARLY_HOOK_REMEDIES),
  ...inTier(1, [addDeleteHook, ...ofDeployers('split')]),
  ...inTier(2, [
    keepHookAfterSuccess,
    afterTheRollout,
    ...STATED_ORDER_REMOVALS,
    ...ofDeployers('orphan'),
    keep,
    failOpen,
  ]),
];
