import { stands } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { Yields } from '../../model/graph.ts';
import { orderChanges, type Change } from '../kapp/changes.ts';
import { CHANGE_RULE, KAPP_CONFIG, statedOrdering } from '../kapp/rules.ts';
import { MIRRORED } from './delete-order.ts';
import { dependenciesOf, DEPENDS_ON, dependsOnReason } from './depends-on.ts';

/** The orders that name their other end: `config.kubernetes.io/depends-on`, and kapp's change rules. */
export function linkStatedOrder(plan: Plan): void {
  for (const life of plan.lives) {
    if (!(DEPENDS_ON in life.object.annotations)) continue;
    for (const { text, key = '' } of dependenciesOf(life.object)) {
      const [target] = plan.livesOf({ key });
      const reason = dependsOnReason(life.object, text);
      if (target && !stands(life) && !stands(target)) plan.wait(life.applied, [plan.ready(target)], reason);
      if (!life.removal || !target?.removal) continue;
      const yields = Yields.asImpliedOrder;
      plan.wait(target.removal.deleting, [life.removal.gone], { ...reason, code: MIRRORED }, { yields });
    }
  }

  const { objects } = plan.scene;
  const configs = objects.filter(({ type }) => type === KAPP_CONFIG);
  const hasRules = objects.some(({ annotations }) =>
    Object.keys(annotations).some((key) => key.startsWith(CHANGE_RULE)),
  );
  if (configs.length === 0 && !hasRules) return;
  const changes = plan.lives.flatMap((life): Change[] => {
    const { object, removal } = life;
    const ordering = statedOrdering(object, configs);
    if (!stands(life))
      return [{ object, verb: 'upsert', starts: life.applied, converged: plan.ready(life), ...ordering }];
    return removal ? [{ object, verb: 'delete', starts: removal.deleting, converged: removal.gone, ...ordering }] : [];
  });
  orderChanges(plan, changes);
}
