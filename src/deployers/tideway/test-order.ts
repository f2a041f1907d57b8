import { START } from '../../graph/lifecycle.ts';
import { Plan, type PlanInput } from '../../graph/plan.ts';
import { Sequence } from '../../graph/sequence.ts';
import { compareText } from '../../model/collections.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { TidewayPlan } from '../contract/deployer.ts';
import { weightOf } from '../helm/annotations.ts';
import { BY_TIDEWAY, cleanUp, finishedHookPlan, whenHookIsDone, writeAfterHook } from './hook-order.ts';

/** Plans a chart's tests, one at a time, by weight and name. Within a weight, what the pods may use comes first. */
export function planTests(input: PlanInput, hooks: readonly KubeObject[]): TidewayPlan {
  const plan = new Plan(input);
  const sequence = new Sequence(plan, BY_TIDEWAY, START);
  const inTurn = hooks.toSorted(
    (a, b) => weightOf(a) - weightOf(b) || Number(runsAsHook(a)) - Number(runsAsHook(b)) || compareText(a.name, b.name),
  );
  const lifecycles = inTurn.map((object) => {
    sequence.step({ label: `the test ${nameOf(object)}`, because: 'Tests run one at a time.' });
    const lifecycle = writeAfterHook(plan, object, 'test');
    sequence.hold(lifecycle.applied);
    sequence.await([whenHookIsDone(plan, lifecycle)]);
    return lifecycle;
  });
  cleanUp(sequence, lifecycles);
  sequence.finish('the end of the tests');
  return finishedHookPlan(plan);
}
