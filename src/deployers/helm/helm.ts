import { whenCurrent } from '../../graph/kstatus.ts';
import { isPreexisting, type ObjectLifecycle, type Preflight } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ranking, runsOf, Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import { compareText } from '../../model/collections.ts';
import { orderReason, type BarrierName, type EventId, type Unmet } from '../../model/graph.ts';
import { numberAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import { runsAsHook } from '../../model/workload.ts';
import {
  hasAnnotationPrefix,
  type Deployer,
  type HookSyntax,
  type Numbering,
  type RemedyInput,
  type StackOrder,
} from '../contract/deployer.ts';
import { annotate, type Edit } from '../contract/edit.ts';
import {
  deletedByPolicy,
  HELM_ANNOTATIONS,
  HELM_HOOK,
  HELM_KEEP,
  HELM_POLICY,
  HELM_WEIGHT,
  helmEventsOf,
  isTemplated,
  weightOf,
} from './annotations.ts';
import { installCrds, replaceCrds, resolveStoredKinds } from './crds.ts';
import { checkOwnership, helmOwnership, prunedBy } from './ownership.ts';

const INSTALL_ORDER = 'Helm sends one kind after another, in a fixed order, between its pre- and post- hooks.';
const UNINSTALL_ORDER = 'Helm deletes one kind after another with no wait between them, and custom kinds last.';
const WAIT: BarrierName = { code: 'step', name: '--wait' };

const helmOrder: StackOrder = {
  apply(plan, stack, start) {
    const { objects, removed } = stack;
    const operation = removed ? 'upgrade' : 'install';
    const sequence = new Sequence(plan, 'Helm', start, stack.owner);
    for (const object of objects) {
      const events = helmEventsOf(object);
      if (!events) continue;
      if (plan.input.existing?.has(object.key)) plan.addExisting(object);
      else if (disablesHooks(stack.owner, operation)) plan.absences.set(object, DISABLED);
      else if (!events.some((event) => event.endsWith(`-${operation}`)))
        plan.absences.set(object, events.length > 0 ? `is a ${events.join(' and ')} hook` : DROPPED);
    }

    const unmet = retriesOf(stack.owner, operation);
    installCrds(sequence, stack);
    const preflight = resolveKinds(sequence, stack);
    if (removed) plan.deferred.push(() => resolveStoredKinds(plan, stack, preflight.at));
    checkOwnership(sequence, stack);
    runHooks(sequence, stack, `pre-${operation}`);
    const { version } = helmSettingsFor(plan, stack);
    const lifecycles = batchesOf(objects.filter(isTemplated), KINDS[version]).flatMap((batch) => {
      sequence.step({ label: { code: 'step', name: batch[0]!.kind, of: `the ${operation}` }, because: INSTALL_ORDER });
      const serialBatch = removed && sequence.barrier;
      const written = batch.map((object) =>
        sequence.write(object, { unmet, preflight, serialBatch, isReinstalled: unmet !== 'fail' }),
      );
      sequence.await(
        written.map((lifecycle) => (lifecycle.object.type === CRD ? plan.ready(lifecycle) : lifecycle.applied)),
      );
      return written;
    });
    sequence.removeInTurn(
      batchesOf(prunedBy(plan, stack), KINDS[version]),
      { code: 'prune' },
      'Before it waits, Helm prunes what is no longer an ordinary object of the release, even if it is now a hook or in crds/.',
      unmet,
    );

    sequence.step({ label: WAIT, because: 'With --wait, Helm goes on only when every object is ready.' });
    sequence.await(lifecycles.map((lifecycle) => whenWaitEnds(plan, stack, lifecycle)));
    runHooks(sequence, stack, `post-${operation}`);
    const reason = orderReason('Helm', 'A release is ready when Helm has finished.');
    return { events: [sequence.finish(`the end of the ${operation}`)], reason };
  },

  absenceOf,
  ownership: helmOwnership,

  delete(plan, stack, start) {
    const sequence = new Sequence(plan, 'Helm', start, stack.owner);
    const { version, wait } = helmSettingsFor(plan, stack);
    runHooks(sequence, stack, 'pre-delete');
    const deleted = stack.objects.filter((object) => isTemplated(object) && !(HELM_KEEP in object.annotations));
    const gone = sequence.removeInTurn(
      batchesOf(deleted, uninstallOrder(version)),
      'the uninstall',
      UNINSTALL_ORDER,
      'fail',
    );
    sequence.step({ label: WAIT, because: 'With --wait, Helm goes on only when every object is gone.' });
    if (wait !== 'none') sequence.await(gone);
    runHooks(sequence, stack, 'post-delete');
    return sequence.finish('the end of the uninstall');
  },
};

const DISABLED = 'is a hook, and its HelmRelease has disableHooks';
const DROPPED = 'has a hook value that Helm does not know, so Helm drops it';

function absenceOf(object: KubeObject, { owner }: Stack): string | undefined {
  const events = helmEventsOf(object);
  if (!events) return undefined;
  if (disablesHooks(owner, 'install')) return DISABLED;
  const ran = events.filter((event) => event.endsWith('-install'));
  if (ran.length === 0) return events.length > 0 ? `is a ${events.join(' and ')} hook that has not run` : DROPPED;
  if (!deletedByPolicy(object, 'hook-succeeded')) return undefined;
  return `is a ${ran.join(' and ')} hook with hook-succeeded, so it was deleted after the install`;
}

function resolveKinds(sequence: Sequence, { objects, owner, namespace: name }: Stack): Preflight {
  const because = 'Helm looks up the kind of every ordinary object before it sends any.';
  const at = sequence.step({ label: 'the look-up of kinds', because });
  // Helm stores the release in its namespace, so the namespace exists before the chart is applied.
  const home = objects.find((object) => object.type === 'Namespace' && object.name === name);
  if (home) sequence.await([sequence.write(home).applied]);
  // Flux tries again without limit after a failure that stored no release.
  return { at, because, covers: ({ role }) => role === 'kind', isRetried: owner?.type === HELM_RELEASE };
}

function whenWaitEnds(plan: Plan, stack: Stack, lifecycle: ObjectLifecycle): EventId {
  const { wait, waitForJobs } = helmSettingsFor(plan, stack);
  const { object, applied } = lifecycle;
  if (wait === 'none' || (object.type === 'Deployment.apps' && valueAt(object.body, 'spec', 'paused') === true))
    return applied;
  const isOnDelete = valueAt(object.body, 'spec', 'updateStrategy', 'type') === 'OnDelete';
  if (wait === 'legacy' && (isCustom(object) || isOnDelete)) return applied;
  return whenCurrent(plan, lifecycle, { jobs: waitForJobs, owner: wait === 'legacy' ? undefined : stack.owner });
}

const SERIAL = 'Helm runs hooks one at a time, by weight and then by name, and waits for a Job or a Pod to finish.';

function runHooks(sequence: Sequence, stack: Stack, hook: string): void {
  if (disablesHooks(stack.owner, operationOf(hook))) return;
  const { plan } = sequence;
  const { version, wait } = helmSettingsFor(plan, stack);
  const due = stack.objects.filter((object) => helmEventsOf(object)?.includes(hook));
  const hooks = batchesOf(due, KINDS[version])
    .flat()
    .sort((a, b) => weightOf(a) - weightOf(b) || compareText(a.name, b.name));

  const lifecycles = hooks.map((object, index) => {
    const label: BarrierName = { code: 'step', name: hook, of: `weight ${weightOf(object)}` };
    const continues = index > 0 && weightOf(hooks[index - 1]!) === weightOf(object);
    sequence.step({ label, because: SERIAL, annotations: [HELM_WEIGHT, HELM_HOOK], continues });
    const lifecycle = createHook(sequence, stack, object, hook);
    // A CRD is Established within moments, so we report no race with the next hook.
    sequence.await([runsAsHook(object) || object.type === CRD ? plan.ready(lifecycle) : lifecycle.applied]);
    return lifecycle;
  });

  const because = `hook-succeeded deletes a hook once all ${hook} hooks have succeeded.`;
  const label = `the clean-up of ${hook} hooks`;
  const succeeded = lifecycles.filter(({ object }) => deletedByPolicy(object, 'hook-succeeded')).reverse();
  for (const [index, lifecycle] of succeeded.entries()) {
    sequence.step({ label, because, annotations: [HELM_POLICY], continues: index > 0 });
    const { deleting, gone } = sequence.remove(lifecycle, 'fail');
    sequence.await([version === 4 && wait === 'none' ? deleting : gone]);
  }
}

/** Creates a hook, where an object of its name may be left from an earlier run or revision. */
function createHook(sequence: Sequence, stack: Stack, object: KubeObject, hook: string): ObjectLifecycle {
  const { plan } = sequence;
  const former = plan.survivorOf(object);
  const write = (): ObjectLifecycle =>
    sequence.write(object, { hook, unmet: retriesOf(stack.owner, operationOf(hook)) });
  if (!former) return write();
  if (deletedByPolicy(object, 'before-hook-creation')) {
    const lifecycle = write();
    const because =
      'before-hook-creation, the default policy, deletes an object of that name before the hook is created.';
    const reason = { ...sequence.reason, because };
    plan.wait(lifecycle.applied, [plan.remove(former, sequence.barrier, reason, 'fail').gone], sequence.reason);
    return lifecycle;
  }
  const live = isPreexisting(former) ? plan.revisionsOf(former).after : former.object;
  const [changed] = immutableChanges(object.type, live.body, object.body);
  const because =
    helmSettingsFor(plan, stack).version === 3
      ? 'Helm 3 creates a hook, which fails if the object is there and before-hook-creation does not delete it.'
      : changed &&
        `Without before-hook-creation, Helm applies a hook over what is there, and ${changed.join('.')} is immutable.`;
  // A Job that has finished does not run again.
  if (!because && runsAsHook(object)) return former;
  const lifecycle = write();
  former.isOverwritten = true;
  if (because) plan.never(lifecycle.applied, { kind: 'need', because, imposedBy: 'Helm', code: 'hook-exists' });
  return lifecycle;
}

function operationOf(hook: string): string {
  return hook.replace(/^(pre|post)-/, '');
}

export const HELM_KINDS =
  `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
  CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
  RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`.split(/\s+/);
const KINDS = { 3: HELM_KINDS, 4: [...HELM_KINDS, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'] };

/** Helm reverses the install order, except that Services go early and unlisted kinds still go last. */
function uninstallOrder(version: 3 | 4): string[] {
  const kinds = KINDS[version].filter((kind) => kind !== 'Service').reverse();
  return kinds.toSpliced(kinds.indexOf('CronJob'), 0, 'Service');
}

function batchesOf(objects: readonly KubeObject[], kinds: readonly string[]): KubeObject[][] {
  const rank = ranking([...kinds, '*'].join(' '));
  const sorted = objects.toSorted((a, b) => rank(a.kind) - rank(b.kind) || compareText(a.kind, b.kind));
  return runsOf(sorted, ({ kind }) => kind);
}

/** Returns the Helm settings of a stack: those of its HelmRelease or helmfile, or else the user's. */
function helmSettingsFor(plan: Plan, { owner, removed }: Stack): Settings['helm'] {
  if (!owner) return plan.input.settings.helm;
  if (isHelmfileRelease(owner)) {
    const { wait, deleteWait, waitForJobs } = releaseSpecOf(owner);
    const { version } = plan.input.settings.helm;
    const waits = plan.existing(owner)?.removal ? deleteWait : wait;
    return { version, wait: !waits ? 'none' : waits === 'legacy' || version === 3 ? 'legacy' : 'watcher', waitForJobs };
  }
  const action = plan.input.phase === 'teardown' ? 'uninstall' : removed ? 'upgrade' : 'install';
  const disables = (field: string): boolean => valueAt(owner.body, 'spec', action, field) === true;
  const strategy = textAt(owner.body, 'spec', 'waitStrategy', 'name') === 'legacy' ? 'legacy' : 'watcher';
  return {
    version: 4,
    wait: disables('disableWait') ? 'none' : strategy,
    waitForJobs: !disables('disableWaitForJobs'),
  };
}

/** Returns what follows a refused write. Helm gives up, but a HelmRelease can ask for retries, or unlimited ones. */
function retriesOf(owner: KubeObject | undefined, operation: string): Unmet | undefined {
  const action = valueAt(owner?.body, 'spec', operation);
  const retries = numberAt(action, 'remediation', 'retries') ?? 0;
  if (retries < 0 || textAt(action, 'strategy', 'name') === 'RetryOnFailure') return undefined;
  return retries > 0 ? 'retry' : 'fail';
}

export function disablesHooks(owner: KubeObject | undefined, operation: string): boolean {
  const action = operation === 'delete' ? 'uninstall' : operation;
  return owner?.type === HELM_RELEASE && valueAt(owner.body, 'spec', action, 'disableHooks') === true;
}

export const WEIGHT_NUMBERING: Numbering = {
  annotation: HELM_WEIGHT,
  numberOf: weightOf,
  applies: ({ needer, needed }) => HELM_HOOK in needer.annotations && HELM_HOOK in needed.annotations,
};

export const HELM_HOOK_SYNTAX: HookSyntax = {
  hook: HELM_HOOK,
  stagesOf: helmEventsOf,
  numbering: WEIGHT_NUMBERING,
  preDelete: 'pre-delete',
  postDelete: 'post-delete',
  policy: HELM_POLICY,
  onSuccess: 'hook-succeeded',
  beforeCreation: 'before-hook-creation',
  ordersDeleteHooks: true,
  delaysByHook: true,
};

export const helm: Deployer = {
  name: 'helm',
  title: 'Helm',
  readyWord: 'done',
  detect: {
    chart: (manifests, isChart) => isChart && !hasAnnotationPrefix(manifests, 'argocd.argoproj.io/'),
    annotation: (manifests) =>
      hasAnnotationPrefix(manifests, 'helm.sh/') || manifests.some(({ template }) => template !== undefined),
  },
  validation: { annotations: HELM_ANNOTATIONS, refusesBadAnnotations: false, refusesDuplicates: false },
  order: helmOrder,
  keep: (object) => annotate(object, HELM_KEEP, 'keep'),
  avoidsPatch: () => false,
  recreateAnnotation: undefined,
  remedies: {
    setting: [intoCrdsFolder, replaceCrds],
    numberings: [WEIGHT_NUMBERING],
    hookSyntax: () => HELM_HOOK_SYNTAX,
  },
};

function intoCrdsFolder({ needed: object, phase, stackOf }: RemedyInput): Edit[] {
  if (object.type !== CRD || phase === 'update' || stackOf(object).deployer !== 'helm') return [];
  const change = (crd: KubeObject): KubeObject => ({ ...crd, template: 'crds/crd.yaml' });
  return [{ object, field: 'folder', says: "move % to the chart's crds/ folder", change }];
}
