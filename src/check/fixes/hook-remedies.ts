import { ARGO_HOOK, ARGO_POLICY, ARGO_WAVE, hookTypesOf, waveOf } from '../../deployers/argocd/annotations.ts';
import { isAtLeast } from '../../deployers/argocd/health.ts';
import { annotate, annotating, enlist, type Edit } from '../../deployers/contract/edit.ts';
import {
  HELM_HOOK,
  HELM_KEEP,
  HELM_POLICY,
  HELM_WEIGHT,
  helmEventsOf,
  weightOf,
} from '../../deployers/helm/annotations.ts';
import { CRD } from '../../kube/crd.ts';
import { place } from '../../kube/placement.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { makesPods, runsAsHook } from '../../model/workload.ts';
import type { Remedy, Situation } from './situation.ts';

/** How a deployer marks hooks. */
interface Dialect {
  readonly hook: string;
  readonly number: string;
  readonly numberOf: (object: KubeObject) => number;
  readonly stagesOf: (object: KubeObject) => readonly string[] | undefined;
  readonly afterMain: string;
  readonly preDelete: string;
  readonly postDelete: string;
}

const ARGO: Dialect = {
  hook: ARGO_HOOK,
  number: ARGO_WAVE,
  numberOf: waveOf,
  stagesOf: hookTypesOf,
  afterMain: 'Sync',
  preDelete: 'PreDelete',
  postDelete: 'PostDelete',
};
const HELM: Dialect = {
  hook: HELM_HOOK,
  number: HELM_WEIGHT,
  numberOf: weightOf,
  stagesOf: helmEventsOf,
  afterMain: 'post-install,post-upgrade',
  preDelete: 'pre-delete',
  postDelete: 'post-delete',
};

function dialectOf({ deployer }: Stack, ...objects: KubeObject[]): Dialect | undefined {
  const usesHelm = objects.some(({ annotations }) => HELM_HOOK in annotations && !(ARGO_HOOK in annotations));
  if (deployer === 'argocd' || deployer === 'tideway') return usesHelm ? HELM : ARGO;
  return deployer === 'helm' ? HELM : undefined;
}

function withDialect(tier: Remedy['tier'], edits: (dialect: Dialect, situation: Situation) => readonly Edit[]): Remedy {
  return {
    tier,
    edits(situation) {
      const { common, needer, needed, stackOf } = situation;
      const dialect = dialectOf(stackOf(needed), needer, needed);
      return dialect && common && stackOf(needer) === stackOf(needed) ? edits(dialect, situation) : [];
    },
  };
}

const isForDeletion = (stage: string): boolean => /delete/i.test(stage);

function stagesIn(dialect: Dialect, object: KubeObject, { phase }: Situation): string[] {
  return (dialect.stagesOf(object) ?? []).filter((stage) => isForDeletion(stage) === (phase === 'teardown'));
}

function unhook(object: KubeObject): Edit[] {
  const key = [ARGO_HOOK, HELM_HOOK].find((annotation) => annotation in object.annotations);
  const change = annotating({ [ARGO_HOOK]: undefined, [HELM_HOOK]: undefined });
  return key ? [{ object, field: key, says: `remove ${key} from %`, change }] : [];
}

/** What a hook needs becomes a hook of the same stage, just before it. */
function joinStage(dialect: Dialect, situation: Situation): Edit[] {
  const { needer, needed, phase } = situation;
  const stages = stagesIn(dialect, needer, situation);
  const own = dialect.stagesOf(needed);
  const isLasting =
    ['Namespace', CRD, 'PersistentVolumeClaim'].includes(needed.type) ||
    (makesPods(needed.type) && !runsAsHook(needed));
  if (stages.length === 0 || stages.every((stage) => own?.includes(stage)) || (isLasting && !own)) return [];
  // An ordinary object that became a delete hook would be missing until the teardown.
  if (phase === 'teardown' && !own) return [];
  const keepsOwn = phase === 'teardown' || own?.every(isForDeletion);
  const hook = keepsOwn
    ? enlist(needed, dialect.hook, stages.join(','))
    : annotate(needed, dialect.hook, stages.join(','));
  // Argo CD creates delete hooks all at once.
  const isOrdered = dialect.numberOf(needed) < dialect.numberOf(needer) || (dialect === ARGO && phase === 'teardown');
  return isOrdered ? [hook] : [hook, annotate(needed, dialect.number, dialect.numberOf(needer) - 1)];
}

/** A hook moves to the other side of the ordinary objects, or among them. */
function runLater(dialect: Dialect, situation: Situation): Edit[] {
  const { needer, phase } = situation;
  const isEarly = stagesIn(dialect, needer, situation).some((stage) => /^pre/i.test(stage));
  if (phase === 'teardown') {
    if (isEarly) return runsAsHook(needer) ? [annotate(needer, dialect.hook, dialect.postDelete)] : [];
    return dialect.stagesOf(needer)?.some((stage) => /^post-?delete/i.test(stage)) && hasPreDelete(situation)
      ? [annotate(needer, dialect.hook, dialect.preDelete)]
      : [];
  }
  const isRefused = ['webhook-unavailable', 'early-write', 'unknown-kind'].includes(situation.symptom.code);
  const canWait = isEarly ? runsAsHook(needer) : dialect === HELM && isRefused;
  return canWait ? [annotate(needer, dialect.hook, dialect.afterMain)] : [];
}

function hasPreDelete({ needer, stackOf, symptom }: Situation): boolean {
  return stackOf(needer).deployer !== 'argocd' || isAtLeast(symptom.analysis.plan.scene.settings.argocd, 3, 3);
}

/** A hook that another needs later must not be deleted on success. */
function outlast({ needed: object }: Situation): Edit[] {
  return [
    [ARGO_POLICY, 'HookSucceeded', 'BeforeHookCreation'],
    [HELM_POLICY, 'hook-succeeded', 'before-hook-creation'],
  ].flatMap(([key, policy, instead]) =>
    annotationList(object, key!).includes(policy!) ? annotate(object, key!, instead!) : [],
  );
}

/** The webhook or APIService of a symptom. */
function guardOf({ symptom, reason }: Situation): KubeObject | undefined {
  return symptom.code.endsWith('-unavailable') ? reason.objects?.[1] : undefined;
}

function deleteHook(situation: Situation): Edit[] {
  const { phase, symptom, needer, stackOf } = situation;
  const object = guardOf(situation) ?? (symptom.code === 'finalizer-stranded' ? needer : undefined);
  const dialect = object && dialectOf(stackOf(object));
  if (phase !== 'teardown' || !dialect || !hasPreDelete(situation)) return [];
  const restack = (stack: Stack): Stack => ({
    ...stack,
    objects: [...stack.objects, jobDeleting(object, dialect, stack)],
  });
  return [
    {
      object,
      field: 'delete hook',
      says: `add a ${dialect.preDelete} hook Job that runs kubectl delete on %, and waits`,
      restack,
    },
  ];
}

function jobDeleting(target: KubeObject, { hook, preDelete }: Dialect, { namespace }: Stack): KubeObject {
  const command = ['kubectl', 'delete', target.type, target.name, '--namespace', target.home];
  const name = `delete-${target.kind.toLowerCase()}-${target.name}`;
  const body = { apiVersion: 'batch/v1', kind: 'Job', spec: { template: { spec: { containers: [{ command }] } } } };
  const job = {
    group: 'batch',
    version: 'v1',
    kind: 'Job',
    name,
    namespace: '',
    labels: {},
    annotations: { [hook]: preDelete },
  };
  return place({ ...job, body, origin: target.origin }, { namespace, cluster: target.cluster }, () => true);
}

/** A hook that is left behind holds up what waits for it to go. */
function cleanUp(dialect: Dialect, { needed, symptom }: Situation): Edit[] {
  const [key, policy] = dialect === ARGO ? [ARGO_POLICY, 'HookSucceeded'] : [HELM_POLICY, 'hook-succeeded'];
  const isLeft =
    symptom.analysis.phase === 'teardown' && dialect.stagesOf(needed) && !symptom.fault.waits[0]!.gate.window;
  return isLeft && !annotationList(needed, key).includes(policy) ? [enlist(needed, key, policy)] : [];
}

/** A webhook or an APIService that an uninstall leaves behind becomes one that it deletes. */
function deleteWithTheRest(situation: Situation): Edit[] {
  const object = guardOf(situation);
  if (!object || situation.phase !== 'teardown') return [];
  const change = annotating({ [HELM_KEEP]: undefined });
  const kept =
    HELM_KEEP in object.annotations ? [{ object, field: HELM_KEEP, says: `remove ${HELM_KEEP} from %`, change }] : [];
  return [...unhook(object), ...kept];
}

export const HOOK_REMEDIES: readonly Remedy[] = [
  { tier: 0, edits: deleteWithTheRest },
  withDialect(0, (_, { needer, needed, phase }) => (phase === 'teardown' || hookTypesOf(needer) ? [] : unhook(needed))),
  withDialect(0, joinStage),
  withDialect(0, runLater),
  withDialect(0, cleanUp),
  { tier: 1, edits: deleteHook },
  { tier: 2, edits: outlast },
];
