import { ARGO_WAVE, waveOf } from '../../deployers/argocd/annotations.ts';
import { annotate, annotating, setting, type Edit } from '../../deployers/contract/edit.ts';
import {
  DELETION_GROUP,
  deletionGroupOf,
  READINESS_GROUP,
  readinessGroupOf,
  strategyOf,
} from '../../deployers/eno/order.ts';
import { HELM_HOOK, HELM_WEIGHT, weightOf } from '../../deployers/helm/annotations.ts';
import { CHANGE_GROUP, CHANGE_RULE } from '../../deployers/kapp/rules.ts';
import { DELETION_STRATEGY } from '../../model/eno/annotations.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import type { Remedy, Situation } from './situation.ts';

interface Scale {
  readonly annotation: string;
  readonly numberOf: (object: KubeObject) => number;
  readonly applies: (common: NonNullable<Situation['common']>, situation: Situation) => boolean;
}

const states = (annotation: string, { needer, needed }: NonNullable<Situation['common']>): boolean =>
  annotation in needer.annotations || annotation in needed.annotations;

const SCALES: readonly Scale[] = [
  {
    annotation: ARGO_WAVE,
    numberOf: waveOf,
    applies: (common) =>
      common.stack.deployer === 'argocd' || (common.stack.deployer === 'tideway' && states(ARGO_WAVE, common)),
  },
  {
    annotation: HELM_WEIGHT,
    numberOf: weightOf,
    applies: ({ stack, needer, needed }) =>
      ['helm', 'tideway'].includes(stack.deployer) && [needer, needed].every((one) => HELM_HOOK in one.annotations),
  },
  {
    annotation: READINESS_GROUP,
    numberOf: readinessGroupOf,
    applies: (common, { phase }) =>
      phase !== 'teardown' &&
      (common.stack.deployer === 'eno' || (common.stack.deployer === 'tideway' && states(READINESS_GROUP, common))),
  },
];

/** Every place that one of two objects can take on a scale, next to the other: with it, before it, or after it. */
const MOVES = [
  ['needed', 0],
  ['needed', -1],
  ['needer', 1],
  ['needer', 0],
  ['needed', 1],
  ['needer', -1],
] as const;

const renumberings = SCALES.flatMap(({ annotation, numberOf, applies }) =>
  MOVES.map(([mover, offset]): Remedy => ({
    tier: 0,
    movesWave: annotation === ARGO_WAVE,
    edits(situation) {
      const { common } = situation;
      if (!common || !applies(common, situation)) return [];
      const [moved, anchor] = mover === 'needed' ? [common.needed, common.needer] : [common.needer, common.needed];
      const isThere = Math.sign(numberOf(moved) - numberOf(anchor)) === offset;
      return isThere ? [] : [annotate(moved, annotation, numberOf(anchor) + offset)];
    },
  })),
);

function deletionGroups({ common, phase }: Situation): Edit[] {
  if (!common || phase !== 'teardown') return [];
  const { stack, needer, needed } = common;
  if (stack.deployer !== 'eno' && !(stack.deployer === 'tideway' && states(DELETION_GROUP, common))) return [];
  const last = deletionGroupOf(needed) ?? (deletionGroupOf(needer) ?? 0) + 1;
  const first = Math.min(deletionGroupOf(needer) ?? 0, last - 1);
  return [
    ...(deletionGroupOf(needer) === first ? [] : [annotate(needer, DELETION_GROUP, first)]),
    ...(deletionGroupOf(needed) === last ? [] : [annotate(needed, DELETION_GROUP, last)]),
    ...(strategyOf(needer) === 'foreground' || stack.deployer !== 'eno'
      ? []
      : [annotate(needer, DELETION_STRATEGY, 'foreground')]),
  ];
}

/** Has kapp make one change after another, through a group that is named for the first. */
function changeRule(firstOf: (situation: Situation) => [KubeObject, KubeObject]): Remedy {
  const edits = (situation: Situation): Edit[] => {
    if (situation.common?.stack.deployer !== 'kapp') return [];
    const [first, second] = firstOf(situation);
    // The name of an annotation may have 63 characters.
    const group = `${first.kind}-${first.name}`
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 44)
      .replace(/-$/, '');
    const [verb, after] = situation.phase === 'teardown' ? ['delete', 'deleting'] : ['upsert', 'upserting'];
    const key = (first.annotations[CHANGE_GROUP] ?? group) === group ? CHANGE_GROUP : `${CHANGE_GROUP}.${group}`;
    return [
      annotate(first, key, group),
      annotate(second, `${CHANGE_RULE}.${verb}-${group}`, `${verb} after ${after} ${group}`),
    ];
  };
  return { tier: 0, edits };
}

/** The pod behind a webhook, if the chain leads to one, else the object that the webhook refuses. */
function backendOf({ symptom: { analysis, fault }, needer }: Situation): KubeObject {
  const { guards } = analysis.plan.scene.knowledge;
  const reason = reasonOf(fault.waits[0]!);
  const guard = guards.find((one) => one.reason === reason && one.backend.state === 'ready');
  return guard?.backend.targets[0] ?? needer;
}

/** Drops the `dependsOn` entry or the change rule that closes a loop. */
function withoutStatedOrder({ symptom }: Situation): Edit[] {
  for (const { kind, imposedBy, at } of symptom.fault.waits.map(reasonOf)) {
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

function lastInInput({ common, symptom }: Situation): Edit[] {
  if (common?.stack.deployer !== 'kubectl' || symptom.code !== 'webhook-unavailable') return [];
  const restack: Edit['restack'] = (stack, object) => ({
    ...stack,
    objects: [...stack.objects.filter((other) => other !== object), object],
  });
  return [{ object: common.needed, field: 'place', says: 'move % to the end of the input', restack }];
}

export const REORDERINGS: readonly Remedy[] = [
  ...renumberings,
  { tier: 0, edits: deletionGroups },
  { tier: 0, edits: withoutStatedOrder },
  changeRule((situation) =>
    situation.phase === 'teardown' ? [situation.needer, situation.needed] : [backendOf(situation), situation.needed],
  ),
  changeRule(({ needer, needed }) => [needed, needer]),
  { tier: 0, edits: lastInInput },
];
