import { whenCurrent } from '../../graph/kstatus.ts';
import type { ObjectLifecycle, Preflight } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { orderReason, type BarrierName, type EventId } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { hasAnnotationPrefix, type Deployer, type StackOrder } from '../contract/deployer.ts';
import { annotate } from '../contract/edit.ts';
import { deletedByPolicy, HELM_ANNOTATIONS, HELM_KEEP, helmEventsOf, isTemplated } from './annotations.ts';
import { installCrds, intoCrdsFolder, replaceCrds, resolveStoredKinds } from './crds.ts';
import { HELM_HOOK_SYNTAX, runHooks, WEIGHT_NUMBERING } from './hooks.ts';
import { batchesOf, KINDS, uninstallOrder } from './kind-order.ts';
import { checkOwnership, helmOwnership, prunedBy } from './ownership.ts';
import { disablesHooks, helmSettingsFor, retriesOf } from './settings.ts';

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
