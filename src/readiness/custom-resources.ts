import { fieldName } from '../kube/field-path.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { recordAt, valueAt } from '../model/json.ts';
import type { CrdHints } from './crd-hints.ts';
import { freshnessOf } from './generations.ts';
import { failed, passes, ready, UNOBSERVED, unverified, waiting, type Readiness } from './readiness.ts';
import { firstSaying, RANKS, signalsOf, summaryAmong, type Signal } from './signals.ts';
import { conditionsIn, isBlank, type Condition } from './status-parts.ts';

/** How long an operator that may exist is given to write a first status. */
export const STATUS_GRACE = 10_000;

/** Assesses a custom resource by the conventions. Unlike kstatus, it does not call a new object with no status ready. */
export function assessCustom(object: LiveObject, hints: CrdHints, age: number): Readiness {
  const status = recordAt(object, 'status');
  const conditions = conditionsIn(status);
  const summary = summaryAmong(conditions, hints);
  const freshness = freshnessOf(object, (type) => type === summary?.type);
  if (freshness === 'stale') return UNOBSERVED;

  const verdict = weigh(signalsOf(object, hints), conditions);
  const isMissing = hints.condition !== undefined && summary?.type !== hints.condition;
  if (verdict && !(isMissing && passes(verdict))) return { ...verdict, isUndated: freshness === 'undated' };
  if (isMissing) return waiting(`its operator has not reported a ${hints.condition} condition`);

  const isEmpty = isBlank(status);
  if (isEmpty && hints.status === 'none') return ready('it exists');
  if (isEmpty && hints.status === 'expected') return waiting('it has no status yet');
  const { stateField, fields = [] } = hints;
  if (stateField && valueAt(status, ...stateField.path) === undefined)
    return waiting(`its operator has not reported ${fieldName(['status', ...stateField.path])}`);
  // An operator often writes an ID or a generation first, and what the schema promises a moment later.
  const isPartial = isEmpty || (conditions.length === 0 && fields.includes('conditions'));
  if (isPartial && age < STATUS_GRACE)
    return { ...waiting('its operator has not reported yet'), recheckIn: STATUS_GRACE - age };
  if (isEmpty) return unverified(`nothing wrote its status within ${STATUS_GRACE / 1000} s`);
  return unverified('its status has no condition, state or count that shows readiness');
}

/**
 * Any trouble in the object's own conditions and state holds it. Weaker trouble holds it only if nothing stronger says
 * that it works; if something does, the status contradicts itself, and is unverified.
 */
function weigh(unsorted: readonly Signal[], conditions: readonly Condition[]): Readiness | undefined {
  const signals = unsorted.toSorted((a, b) => RANKS.indexOf(a.rank) - RANKS.indexOf(b.rank));
  const isTrue = (type: string): boolean => conditions.some((each) => each.type === type && each.isTrue);
  const good = firstSaying(signals, 'good');
  const isGoodBy = (rank: Signal['rank']): boolean => !!good && RANKS.indexOf(good.rank) <= RANKS.indexOf(rank);
  const isOutweighed: Record<Signal['rank'], boolean> = {
    summary: false,
    state: false,
    count: isTrue('Ready'),
    detail: isTrue('Ready'),
    nested: isGoodBy('state'),
    'last attempt': isGoodBy('nested'),
    past: true,
  };
  const weighty = signals.filter(({ rank }) => !isOutweighed[rank]);
  const failure = firstSaying(weighty, 'failed');
  if (failure) return isTrue('Reconciling') ? waiting(failure.text) : failed(failure.text);
  const hold = firstSaying(weighty, 'bad', 'busy') ?? (isGoodBy('count') ? undefined : firstSaying(weighty, 'unmet'));
  if (hold) return waiting(hold.text);

  const [unread, trouble] = [firstSaying(signals, 'unread'), firstSaying(signals, 'bad', 'doubt')];
  if (unread && !isGoodBy('state')) return unverified(unread.text);
  if (trouble) return unverified(good ? `${good.text}, but ${trouble.text}` : trouble.text);
  return good && isGoodBy('nested') ? ready(good.text, good.since) : undefined;
}
