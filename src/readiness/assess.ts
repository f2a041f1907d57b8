import { BudgetExhausted } from '../cel/budget.ts';
import type { Expression } from '../cel/expression.ts';
import { conditionOf } from '../kube/conditions.ts';
import { isCustom } from '../kube/group-kind.ts';
import { typeOfLive, type LiveObject } from '../kube/live-object.ts';
import { textAt, type Json } from '../model/json.ts';
import { groupKindOf } from '../model/object.ts';
import { BUILT_IN_RULES } from './built-in-kinds.ts';
import { assessCustom } from './custom-resources.ts';
import type { HealthCheck } from './flux-health-checks.ts';
import { freshnessOf } from './generations.ts';
import { assessPod } from './pods.ts';
import type { Check, ReadinessPolicy } from './policy.ts';
import { failed, ready, UNOBSERVED, unverified, waiting, type Readiness } from './readiness.ts';
import { firstSaying, signalsOf, type Signal } from './signals.ts';
import { isBlank, withTextStatuses } from './status-parts.ts';

const BLANK_COMPOSITION = {
  metadata: { name: '', namespace: '', labels: {}, annotations: {}, deletionTimestamp: null },
};

/** Whether a live object is ready, and why. `age` is the milliseconds since it was written. */
export function assess(object: LiveObject, policy: ReadinessPolicy, age: number): Readiness {
  if (object.metadata.deletionTimestamp) return waiting('it is being deleted');
  const { readyWhen, failedWhen, healthCheck = [] } = policy;
  const checks = [...readyWhen, ...failedWhen, ...healthCheck.map(({ expression }) => expression)];
  if (checks.length === 0) return assessByKind(object, policy, age);
  const freshness = freshnessOf(object, (type) => checks.some(({ source }) => quotes(source, type)));
  const readsStatus = checks.some(({ source }) => source.includes('status'));
  // The status still describes the previous spec, so it can neither pass nor fail an expression.
  if (freshness === 'stale' && readsStatus) return UNOBSERVED;
  const readiness = assessByExpressions(object, policy);
  if (!readiness) return assessByKind(object, policy, age);
  return { ...readiness, isUndated: readsStatus && freshness === 'undated' && isCustom(groupKindOf(object)) };
}

function quotes(source: string, word: string): boolean {
  return source.includes(`'${word}'`) || source.includes(`"${word}"`);
}

function assessByKind(object: LiveObject, { crd, mustFinish = false }: ReadinessPolicy, age: number): Readiness {
  const type = typeOfLive(object);
  if (type === 'Pod') return assessPod(object, mustFinish);
  if (isCustom(groupKindOf(object))) return assessCustom(object, crd, age);
  return BUILT_IN_RULES.get(type)?.(object) ?? ready('it exists');
}

function assessByExpressions(object: LiveObject, policy: ReadinessPolicy): Readiness | undefined {
  const failure = policy.failedWhen.find((check) => evaluate(check, object).state === 'ready');
  if (failure?.shippedRule) return inPlainWords(failed(`rule ${failure.shippedRule} says that it has failed`), object);
  if (failure) return failed(`${oneLine(failure)} is true${unreadyCondition(object)}`);
  if (policy.healthCheck) return assessAsFlux(object, policy.healthCheck);
  const [first] = policy.readyWhen;
  if (!first) return undefined;
  const results = policy.readyWhen.map((check) => evaluate(check, object));
  const last = results.reduce((a, b) => ((b.since ?? '') > (a.since ?? '') ? b : a));
  const result = results.find(({ state }) => state !== 'ready') ?? last;
  if (!first.shippedRule) return result;
  if (first.source === 'true') return ready('it exists');
  const verb = result.state === 'ready' ? 'is ready' : 'is not ready yet';
  return inPlainWords({ ...result, reason: `rule ${first.shippedRule} says that it ${verb}` }, object);
}

/** Explains a shipped rule's verdict by what the status says. A rule that passes hides no trouble that it ignores. */
function inPlainWords(readiness: Readiness, object: LiveObject): Readiness {
  const signals = signalsOf(object, { status: 'expected' }).filter(({ rank }) => rank !== 'past');
  const find = (...things: Signal['says'][]): string | undefined => firstSaying(signals, ...things)?.text;
  if (readiness.state !== 'ready') {
    const silence = isBlank(object.status) ? 'it has no status yet' : undefined;
    return {
      ...readiness,
      reason: find('failed', 'bad', 'busy', 'unmet', 'doubt', 'unread') ?? silence ?? readiness.reason,
    };
  }
  const [reason, trouble] = [find('good') ?? readiness.reason, find('failed', 'bad', 'doubt')];
  return trouble ? unverified(`${reason}, but ${trouble}`) : { ...readiness, reason };
}

function assessAsFlux(object: LiveObject, check: HealthCheck): Readiness {
  for (const { expression, state } of check) {
    const result = resultOf(expression, object);
    if ('error' in result) return unevaluated(expression, object, result.error);
    const detail = state === 'ready' ? '' : unreadyCondition(object);
    if (result.value === true) return { state, reason: `${oneLine(expression)} is true${detail}` };
  }
  return waiting(`none of its healthCheckExprs is true${unreadyCondition(object)}`);
}

/** An error can quote the value that caused it. */
function unevaluated(check: Expression, { kind }: LiveObject, error: string): Readiness {
  return waiting(`${oneLine(check)} cannot be evaluated yet${kind === 'Secret' ? '' : `: ${error}`}`);
}

/** As in Eno, an expression passes on `true`, or on a list that holds a true condition. */
function evaluate(check: Check, self: LiveObject): Readiness {
  const result = resultOf(check, check.shippedRule ? withTextStatuses(self) : self);
  if ('error' in result) return unevaluated(check, self, result.error);
  const conditions = Array.isArray(result.value) ? (result.value as Json[]) : [];
  const condition = conditions.find((entry) => textAt(entry, 'status') === 'True' && textAt(entry, 'type'));
  if (result.value === true || condition)
    return ready(`${oneLine(check)} is true`, textAt(condition, 'lastTransitionTime'));
  return waiting(`${oneLine(check)} is not true${unreadyCondition(self)}`);
}

/** Readiness is evaluated in watch callbacks, which must not throw. An exhausted CEL budget already stops the run. */
function resultOf(check: Expression, self: LiveObject): ReturnType<Expression['evaluate']> {
  try {
    return check.evaluate({ ...self, self, composition: BLANK_COMPOSITION });
  } catch (error) {
    if (error instanceof BudgetExhausted) return { error: error.message };
    throw error;
  }
}

/** An expression gives no reason, so this quotes the object's Ready condition if that is not true. */
function unreadyCondition(object: LiveObject): string {
  const condition = conditionOf(object, 'Ready');
  return condition && !condition.isTrue ? ` (${condition.summary})` : '';
}

function oneLine({ source }: Expression): string {
  return `\`${source.trim().replace(/\s+/g, ' ')}\``;
}
