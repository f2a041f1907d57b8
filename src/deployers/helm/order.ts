import { whenCurrent } from '../../graph/kstatus.ts';
import type { ObjectLifecycle, Preflight } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ranking, runsOf, Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { compareText } from '../../model/collections.ts';
import type { BarrierName, EventId } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import { keyOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { StackOrder } from '../contract/deployer.ts';
import {
  deletedByPolicy,
  HELM_HOOK,
  HELM_KEEP,
  HELM_POLICY,
  HELM_WEIGHT,
  helmEventsOf,
  isInCrdsFolder,
  weightOf,
} from './annotations.ts';
import { disablesHooks, helmSettingsFor } from './release.ts';

const INSTALL_ORDER = 'Helm sends one kind after another, in a fixed order, between its pre- and post- hooks.';
const UNINSTALL_ORDER = 'Helm deletes one kind after another with no wait between them, and custom kinds last.';

export const helmOrder: StackOrder = {
  apply(plan, stack, start) {
    const { objects, removed } = stack;
    const operation = removed ? 'upgrade' : 'install';
    const sequence = new Sequence(plan, 'Helm', start, stack.owner);
    for (const object of objects) {
      const events = helmEventsOf(object);
      if (!events) continue;
      const isLeftOver = removed && plan.input.existing?.has(object.key) && !absenceOf(object, stack);
      if (isLeftOver) plan.addExisting(object);
      else if (disablesHooks(stack.owner, operation)) plan.absences.set(object, DISABLED);
      else if (!events.some((event) => event.endsWith(`-${operation}`)))
        plan.absences.set(object, events.length > 0 ? `is a ${events.join(' and ')} hook` : DROPPED);
    }

    installCrds(sequence, stack);
    const preflight = resolveKinds(sequence, stack);
    runHooks(sequence, stack, `pre-${operation}`);
    const { version } = helmSettingsFor(plan, stack);
    const lives = runsOf(inInstallOrder(objects.filter(isTemplated), version), ({ kind }) => kind).flatMap((batch) => {
      sequence.step({ label: { code: 'step', name: batch[0]!.kind, of: `the ${operation}` }, because: INSTALL_ORDER });
      const written = batch.map((object) => sequence.write(object, { unmet: 'fail', preflight }));
      sequence.await(written.map((life) => (life.object.type === CRD ? plan.ready(life) : life.applied)));
      return written;
    });
    const pruned = removed?.objects.filter((object) => isTemplated(object) && object.annotations[HELM_KEEP] !== 'keep');
    deleteInTurn(sequence, inInstallOrder(pruned ?? [], version), { code: 'prune' }, 'Helm prunes before it waits.');

    sequence.step({
      label: { code: 'step', name: '--wait' },
      because: 'With --wait, Helm goes on only when every object is ready.',
    });
    sequence.await(lives.map((life) => whenWaitEnds(plan, stack, life)));
    runHooks(sequence, stack, `post-${operation}`);
    const reason = { kind: 'order', because: 'A release is ready when Helm has finished.', imposedBy: 'Helm' } as const;
    return { events: [sequence.finish(`the end of the ${operation}`)], reason };
  },

  absenceOf,

  delete(plan, stack, start) {
    const sequence = new Sequence(plan, 'Helm', start, stack.owner);
    const { version, wait } = helmSettingsFor(plan, stack);
    runHooks(sequence, stack, 'pre-delete');
    const deleted = stack.objects.filter((object) => isTemplated(object) && !(HELM_KEEP in object.annotations));
    const gone = deleteInTurn(sequence, inUninstallOrder(deleted, version), 'the uninstall', UNINSTALL_ORDER);
    sequence.step({
      label: { code: 'step', name: '--wait' },
      because: 'With --wait, Helm goes on only when every object is gone.',
    });
    if (wait !== 'none') sequence.await(gone);
    runHooks(sequence, stack, 'post-delete');
    return sequence.finish('the end of the uninstall');
  },
};

const DISABLED = 'is a hook, and its HelmRelease has disableHooks';
const DROPPED = 'has a hook value that Helm does not know, so Helm drops it';

function isTemplated(object: KubeObject): boolean {
  return !helmEventsOf(object) && !isInCrdsFolder(object);
}

function absenceOf(object: KubeObject, { owner }: Stack): string | undefined {
  const events = helmEventsOf(object);
  if (!events) return undefined;
  if (disablesHooks(owner, 'install')) return DISABLED;
  const ran = events.filter((event) => event.endsWith('-install'));
  if (ran.length === 0) return events.length > 0 ? `is a ${events.join(' and ')} hook that has not run` : DROPPED;
  if (!deletedByPolicy(object, 'hook-succeeded')) return undefined;
  return `is a ${ran.join(' and ')} hook with hook-succeeded, so it was deleted after the install`;
}

function installCrds(sequence: Sequence, { objects, removed, owner }: Stack): void {
  const { plan } = sequence;
  // Helm never upgrades crds/, but a HelmRelease can ask for that.
  const isSent = !removed || (valueAt(owner?.body, 'spec', 'upgrade', 'crds') ?? 'Skip') !== 'Skip';
  sequence.step({ label: { code: 'step', name: 'crds/' }, because: 'Helm installs crds/ before anything else.' });
  for (const crd of objects.filter(isInCrdsFolder)) {
    if (isSent) sequence.await([plan.ready(sequence.write(crd, { unmet: 'fail' }))]);
    else if (plan.input.existing?.has(crd.key)) plan.addExisting(crd);
    else plan.absences.set(crd, 'is in crds/, which an upgrade never touches');
  }
}

function resolveKinds(sequence: Sequence, { objects, namespace: name }: Stack): Preflight {
  const because = 'Helm looks up the kind of every ordinary object before it sends any.';
  const at = sequence.step({ label: 'the look-up of kinds', because });
  // Helm stores the release in its namespace, so the namespace exists before the chart is applied.
  const home = objects.find(
    ({ key, cluster }) => key === keyOf({ cluster, group: '', kind: 'Namespace', namespace: '', name }),
  );
  if (home) sequence.await([sequence.write(home).applied]);
  return { at, because, covers: ({ role }) => role === 'kind' };
}

function deleteInTurn(
  sequence: Sequence,
  objects: readonly KubeObject[],
  step: BarrierName,
  because: string,
): EventId[] {
  return runsOf(objects, ({ kind }) => kind).flatMap((batch) => {
    sequence.step({ label: { code: 'step', name: batch[0]!.kind, of: step }, because });
    const removals = batch.map((object) => sequence.remove(sequence.plan.addExisting(object), 'fail'));
    sequence.await(removals.map(({ deleting }) => deleting));
    return removals.map(({ gone }) => gone);
  });
}

function whenWaitEnds(plan: Plan, stack: Stack, life: ObjectLifecycle): EventId {
  const { wait, waitForJobs } = helmSettingsFor(plan, stack);
  const { type, body } = life.object;
  if (wait === 'none' || (type === 'Deployment.apps' && valueAt(body, 'spec', 'paused') === true)) return life.applied;
  if (wait === 'legacy' && isCustom(life.object)) return life.applied;
  if (wait === 'legacy' && valueAt(body, 'spec', 'updateStrategy', 'type') === 'OnDelete') return life.applied;
  return whenCurrent(plan, life, { jobs: waitForJobs, owner: wait === 'legacy' ? undefined : stack.owner });
}

const SERIAL = 'Helm runs hooks one at a time, by weight and then by name, and waits for a Job or a Pod to finish.';

function runHooks(sequence: Sequence, stack: Stack, hook: string): void {
  if (disablesHooks(stack.owner, hook.replace(/^(pre|post)-/, ''))) return;
  const { plan } = sequence;
  const { version, wait } = helmSettingsFor(plan, stack);
  const hooks = inInstallOrder(
    stack.objects.filter((object) => helmEventsOf(object)?.includes(hook)),
    version,
  ).sort((a, b) => weightOf(a) - weightOf(b) || compareText(a.name, b.name));

  const lives = hooks.map((object, index) => {
    const label: BarrierName = { code: 'step', name: hook, of: `weight ${weightOf(object)}` };
    const continues = index > 0 && weightOf(hooks[index - 1]!) === weightOf(object);
    sequence.step({ label, because: SERIAL, annotations: [HELM_WEIGHT, HELM_HOOK], continues });
    const former = deletedByPolicy(object, 'before-hook-creation') ? plan.survivorOf(object) : undefined;
    const life = sequence.write(object, { hook, unmet: 'fail' });
    if (former) plan.wait(life.applied, [sequence.remove(former, 'fail').gone], sequence.reason);
    // A CRD is Established within moments, so we report no race with the next hook.
    sequence.await([runsAsHook(object) || object.type === CRD ? plan.ready(life) : life.applied]);
    return life;
  });

  const because = `hook-succeeded deletes a hook once all ${hook} hooks have succeeded.`;
  const succeeded = lives.filter(({ object }) => deletedByPolicy(object, 'hook-succeeded')).reverse();
  for (const [index, life] of succeeded.entries()) {
    sequence.step({
      label: `the clean-up of ${hook} hooks`,
      because,
      annotations: [HELM_POLICY],
      continues: index > 0,
    });
    const { deleting, gone } = sequence.remove(life, 'fail');
    sequence.await([version === 4 && wait === 'none' ? deleting : gone]);
  }
}

const COMMON = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
  CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
  RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`.split(/\s+/);
const KINDS = { 3: COMMON, 4: [...COMMON, 'MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'] };

function inInstallOrder(objects: readonly KubeObject[], version: 3 | 4): KubeObject[] {
  return sorted(objects, KINDS[version]);
}

/** Helm reverses the install order, except that Services go early and unlisted kinds still go last. */
function inUninstallOrder(objects: readonly KubeObject[], version: 3 | 4): KubeObject[] {
  const kinds = KINDS[version].filter((kind) => kind !== 'Service').reverse();
  return sorted(objects, kinds.toSpliced(kinds.indexOf('CronJob'), 0, 'Service'));
}

function sorted(objects: readonly KubeObject[], kinds: readonly string[]): KubeObject[] {
  const rank = ranking([...kinds, '*'].join(' '));
  return objects.toSorted((a, b) => rank(a.kind) - rank(b.kind) || compareText(a.kind, b.kind));
}
