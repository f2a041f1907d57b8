import { BudgetExhausted } from '../cel/budget.ts';
import type { Expression } from '../cel/expression.ts';
import { builtInType } from '../kube/built-in-types.ts';
import { conditionOf } from '../kube/conditions.ts';
import { typeOfLive, type LiveObject } from '../kube/live-object.ts';
import { numberAt, textAt, type Json } from '../model/json.ts';
import { groupKindOf } from '../model/object.ts';
import { BUILT_IN_RULES } from './built-in-kinds.ts';
import { assessCustom } from './custom-resources.ts';
import { assessPod } from './pods.ts';
import type { ReadinessPolicy } from './policy.ts';
import { failed, ready, UNOBSERVED, waiting, type Readiness } from './readiness.ts';

const BLANK_COMPOSITION = {
  metadata: { name: '', namespace: '', labels: {}, annotations: {}, deletionTimestamp: null },
};

/** Whether a live object is ready, and why. `age` is the milliseconds since it was written. */
export function assess(object: LiveObject, policy: ReadinessPolicy, age: number): Readiness {
  if (object.metadata.deletionTimestamp) return waiting('it is being deleted');
  const { group } = groupKindOf(object);
  const type = typeOfLive(object);
  const observed = numberAt(object, 'status', 'observedGeneration');
  // The status still describes the previous spec, so it can neither pass nor fail an expression.
  const isStale = observed !== undefined && observed < (object.metadata.generation ?? 0);

  const failure = isStale ? undefined : policy.failedWhen.find((check) => evaluate(check, object).state === 'ready');
  if (failure) return failed(`${oneLine(failure)} is true${unreadyCondition(object)}`);
  if (policy.readyWhen.length > 0) {
    const results = policy.readyWhen.map((check) => evaluate(check, object));
    const last = results.reduce((a, b) => ((b.since ?? '') > (a.since ?? '') ? b : a));
    const result = results.find(({ state }) => state !== 'ready') ?? last;
    return isStale && policy.readyWhen.some(({ source }) => source.includes('status')) ? UNOBSERVED : result;
  }
  if (type === 'Pod') return assessPod(object, policy.mustFinish ?? false);
  if (!builtInType(group, object.kind)) return assessCustom(object, policy.statusSupport, age);
  return BUILT_IN_RULES.get(type)?.(object) ?? ready('it exists');
}

/** As in Eno, an expression passes on `true`, or on a list that holds a true condition. */
function evaluate(check: Expression, self: LiveObject): Readiness {
  const result = resultOf(check, self);
  // An error can quote the value that caused it.
  if ('error' in result)
    return waiting(`${oneLine(check)} cannot be evaluated yet${self.kind === 'Secret' ? '' : `: ${result.error}`}`);
  const conditions = Array.isArray(result.value) ? (result.value as Json[]) : [];
  const condition = conditions.find((entry) => textAt(entry, 'status') === 'True' && textAt(entry, 'type'));
  if (result.value === true || condition)
    return ready(`${oneLine(check)} is true`, textAt(condition, 'lastTransitionTime'));
  return waiting(`${oneLine(check)} is not true${unreadyCondition(self)}`);
}

/** Readiness is evaluated in watch callbacks, which must not throw. An exhausted CEL budget already stops the run. */
function resultOf(check: Expression, self: LiveObject): ReturnType<Expression['evaluate']> {
  try {
    return check.evaluate({ self, composition: BLANK_COMPOSITION });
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
