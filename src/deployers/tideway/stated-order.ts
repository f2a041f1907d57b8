import { isPreexisting } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { deletesTarget, patchFinder } from '../../model/eno/patch.ts';
import { DropOrder, type Reason } from '../../model/graph.ts';
import { annotationList, annotationPlace, keyOf, type KubeObject } from '../../model/object.ts';
import type { AnnotationRule } from '../contract/annotation-rule.ts';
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

function dependsOnReason(object: KubeObject, text: string): Reason {
  const at = annotationPlace(object, DEPENDS_ON);
  return { kind: 'order', because: `It says depends-on: ${text}.`, imposedBy: 'author', at, objects: [object] };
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
  for (const life of plan.lifecycles) {
    if (!(DEPENDS_ON in life.object.annotations)) continue;
    for (const { text, key = '' } of dependenciesOf(life.object)) {
      const [target] = plan.lifecyclesOf({ key });
      const reason = dependsOnReason(life.object, text);
      if (target && !isPreexisting(life) && !isPreexisting(target))
        plan.wait(life.applied, [plan.ready(target)], reason);
      if (!life.removal || !target?.removal) continue;
      const dropOrder = DropOrder.impliedOrder;
      plan.wait(target.removal.deleting, [life.removal.gone], { ...reason, code: REVERSED_ORDER }, { dropOrder });
    }
  }

  const { objects } = plan.input;
  const configs = objects.filter(({ type }) => type === KAPP_CONFIG);
  const hasRules = objects.some(({ annotations }) =>
    Object.keys(annotations).some((key) => key.startsWith(CHANGE_RULE)),
  );
  if (configs.length === 0 && !hasRules) return;
  const changes = plan.lifecycles.flatMap((life): KappChange[] => {
    const { object, removal } = life;
    const ordering = statedOrdering(object, configs);
    if (!isPreexisting(life))
      return [{ object, verb: 'upsert', starts: life.applied, converged: plan.ready(life), ...ordering }];
    return removal ? [{ object, verb: 'delete', starts: removal.deleting, converged: removal.gone, ...ordering }] : [];
  });
  orderChanges(plan, changes);
}

/** Orders a Patch and the manifest of its target, so that they do not race. */
export function linkPatches(plan: Plan): void {
  const written = plan.lifecycles.filter((life) => !isPreexisting(life));
  const patchOf = patchFinder(written.map(({ object }) => object));
  for (const manifest of written) {
    const object = patchOf(manifest.object);
    const patch = object && plan.lifecyclesOf(object)[0];
    if (!patch) continue;
    const [first, second, because] = deletesTarget(object)
      ? [patch, manifest, 'An object that a Patch deletes is made again afterwards.']
      : [manifest, patch, 'A Patch follows the manifest of its target.'];
    const reason = { kind: 'order', because, imposedBy: BY_TIDEWAY } as const;
    plan.wait(second.applied, [first.applied], reason, { dropOrder: DropOrder.hint });
  }
}
