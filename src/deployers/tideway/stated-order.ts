import { isPreexisting } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { deletesTarget, patchFinder } from '../../model/eno/patch.ts';
import { DropOrder, orderReason } from '../../model/graph.ts';
import { annotationList, annotationPlace, keyOf, type KubeObject } from '../../model/object.ts';
import type { AnnotationRule } from '../contract/annotation-rule.ts';
import { hasAnnotationPrefix } from '../contract/deployer.ts';
import { orderChanges, type KappChange } from '../kapp/changes.ts';
import { CHANGE_RULE, KAPP_CONFIG, statedOrdering } from '../kapp/rules.ts';
import { REVERSED_ORDER } from './delete-order.ts';
import { BY_TIDEWAY } from './hook-order.ts';

const DEPENDS_ON = 'config.kubernetes.io/depends-on';
const DEPENDS_ON_SYNTAX = 'GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME';

const REFERENCE = /^([^/]*)\/(?:namespaces\/([^/]+)\/)?([^/]+)\/([^/]+)$/;

function dependenciesOf(object: KubeObject): { text: string; key?: string }[] {
  return annotationList(object, DEPENDS_ON).map((text) => {
    const [, group = '', namespace = '', kind, name] = REFERENCE.exec(text) ?? [];
    return { text, key: kind && name && keyOf({ cluster: object.cluster, group, kind, namespace, name }) };
  });
}

export const DEPENDS_ON_RULE: AnnotationRule = {
  key: DEPENDS_ON,
  faults: (object, _, isDeclared) =>
    dependenciesOf(object).flatMap(({ text, key }) => {
      if (!key) return `cannot read "${text}"; write ${DEPENDS_ON_SYNTAX}`;
      return isDeclared(key) ? [] : `"${text}" is not in the input`;
    }),
};

/** Adds the gates of `config.kubernetes.io/depends-on` and of kapp's change rules. */
export function linkStatedOrder(plan: Plan): void {
  for (const lifecycle of plan.lifecycles) {
    const { object } = lifecycle;
    if (!(DEPENDS_ON in object.annotations)) continue;
    for (const { text, key = '' } of dependenciesOf(object)) {
      const [target] = plan.lifecyclesOf({ key });
      const at = annotationPlace(object, DEPENDS_ON);
      const reason = { ...orderReason('author', `It says depends-on: ${text}.`), at, objects: [object] };
      if (target && !isPreexisting(lifecycle) && !isPreexisting(target))
        plan.wait(lifecycle.applied, [plan.ready(target)], reason);
      if (!lifecycle.removal || !target?.removal) continue;
      const dropOrder = DropOrder.impliedOrder;
      plan.wait(target.removal.deleting, [lifecycle.removal.gone], { ...reason, code: REVERSED_ORDER }, { dropOrder });
    }
  }

  const { objects } = plan.input;
  const configs = objects.filter(({ type }) => type === KAPP_CONFIG);
  if (configs.length === 0 && !hasAnnotationPrefix(objects, CHANGE_RULE)) return;
  const changes = plan.lifecycles.flatMap((lifecycle): KappChange[] => {
    const { object, removal } = lifecycle;
    const ordering = statedOrdering(object, configs);
    if (!isPreexisting(lifecycle))
      return [{ object, verb: 'upsert', starts: lifecycle.applied, converged: plan.ready(lifecycle), ...ordering }];
    return removal ? [{ object, verb: 'delete', starts: removal.deleting, converged: removal.gone, ...ordering }] : [];
  });
  orderChanges(plan, changes);
}

/** Orders a Patch and the manifest of its target, so that they do not race. */
export function linkPatches(plan: Plan): void {
  const written = plan.lifecycles.filter((lifecycle) => !isPreexisting(lifecycle));
  const patchOf = patchFinder(written.map(({ object }) => object));
  for (const manifest of written) {
    const object = patchOf(manifest.object);
    const patch = object && plan.lifecyclesOf(object)[0];
    if (!patch) continue;
    const [first, second, because] = deletesTarget(object)
      ? [patch, manifest, 'An object that a Patch deletes is made again afterwards.']
      : [manifest, patch, 'A Patch follows the manifest of its target.'];
    plan.wait(second.applied, [first.applied], orderReason(BY_TIDEWAY, because), { dropOrder: DropOrder.hint });
  }
}
