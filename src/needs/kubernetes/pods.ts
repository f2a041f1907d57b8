import { cliqueWorkloads } from '../../cliques/model/template.ts';
import { isCreatedByKubernetes } from '../../kube/namespaces.ts';
import { CLAIM, STORAGE_CLASS } from '../../kube/volumes.ts';
import { cached, distinctBy, pushTo } from '../../model/collections.ts';
import { A_GUESS, type Doubt, type Reason } from '../../model/graph.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import { anyOf } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { makesPods, startsPodsNow, workloadOf, type Workload } from '../../model/workload.ts';
import { byKubernetes, referenceReason, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn } from '../builder/object-index.ts';
import { blockingCalls, callsKubectl, reachesOwnCluster, type KubectlCall } from './kubectl-calls.ts';
import { rightsOfCall } from './kubectl-rights.ts';
import { podReferences } from './pod-references.ts';
import { accountKey, type Rbac } from './rbac.ts';
import { subjectAmong, type RightChanges } from './right-changes.ts';

const LIMITS_PODS = byKubernetes('It sets defaults and limits for the pods that are created after it.');
const BOUND_RIGHTS = byKubernetes('Its service account gets rights from it.');

/** Adds what pods need, and returns the workloads that mount each claim. */
export function podNeeds(builder: NeedsBuilder, rbac: Rbac, changes: RightChanges): Map<KubeObject, Workload[]> {
  const { index } = builder;
  const mountedBy = new Map<KubeObject, Workload[]>();
  const sharedAccounts = new Set(index.workloads.filter(({ runs }) => runs !== 'task').map(accountKey));
  const policies = new Map<string, KubeObject[]>();

  for (const workload of [...index.workloads, ...index.objects.flatMap(cliqueWorkloads)]) {
    const { object: subject, runs, specPath, account } = workload;
    // A workload that starts no pods now cannot be blocked, so its needs are only hints for the order.
    const doubt: Doubt | undefined = startsPodsNow(workload) ? undefined : 'hint';
    // A PodCliqueSet has no event for the admission of its pods.
    const admit = makesPods(subject.type) ? 'admit' : 'ready';
    const admission = subject.type === 'Pod' ? 'apply' : admit;
    const base = { subject, role: 'pods', state: 'exists', doubt } as const;

    if (account !== 'default') {
      const at = { object: subject, path: [...specPath, 'serviceAccountName'] };
      const reason = byKubernetes('A pod whose service account does not exist is refused.', at);
      builder.refer({ to: admission, type: 'ServiceAccount', name: account, reason, ...base });
    }
    const lingering = lingeringAccountOf(builder, workload);
    if (lingering) {
      const reason = byKubernetes(ACCOUNT_LINGERS, { object: subject, path: specPath });
      builder.refer({ ...base, to: admission, type: 'ServiceAccount', name: lingering, reason });
    }
    for (const { type, name, to, path, because, optional } of podReferences(workload)) {
      if (isCreatedByKubernetes(type, name)) continue;
      if (type === CLAIM) for (const claim of index.find(subject, type, name)) pushTo(mountedBy, claim, workload);
      builder.refer({
        subject,
        role: 'pods',
        type,
        name,
        to: to === 'admit' ? admission : to,
        state: type === CLAIM ? 'ready' : 'exists',
        doubt: optional ? 'hint' : doubt,
        ...referenceReason(because, { object: subject, path }),
      });
    }
    listAt(subject.body, 'spec', 'volumeClaimTemplates').forEach((template, position) => {
      const name = textAt(template, 'spec', 'storageClassName');
      const at = { object: subject, path: ['spec', 'volumeClaimTemplates', position, 'spec', 'storageClassName'] };
      const reason = byKubernetes('It provisions the volumes of its pods.', at);
      if (name) builder.refer({ ...base, to: 'ready', type: STORAGE_CLASS, name, reason });
    });

    const limits = cached(policies, keyIn(subject, subject.namespace), () =>
      ['LimitRange', 'ResourceQuota'].flatMap((type) => index.within(subject, type)),
    );
    for (const policy of limits) {
      builder.need({ ...base, to: admit, ...anyOf([policy], 'exists'), doubt: 'hint', reason: LIMITS_PODS });
    }
    const usesApi = callsKubectl(index, workload) || (runs === 'task' && !sharedAccounts.has(accountKey(workload)));
    rightsNeeds(builder, rbac, workload, usesApi && !doubt);
    if (!usesApi || doubt || builder.isLeaving(subject)) continue;
    if (builder.options.former) changedRightNeeds(builder, changes, workload);
    else calledRightNeeds(builder, rbac, workload);
  }
  return mountedBy;
}

/**
 * Pods start without their RBAC, so it is a need only if they clearly use the API: they run kubectl, or they are a Job
 * whose ServiceAccount no long-running workload shares. Any one of the bindings may then be enough.
 */
function rightsNeeds(builder: NeedsBuilder, rbac: Rbac, workload: Workload, usesApi: boolean): void {
  const { object: subject, account, specPath } = workload;
  const grants = rbac.grantsOf(workload);
  const base = { subject, to: 'ready', role: 'pods' } as const;
  for (const { binding, roles } of grants) {
    builder.need({ doubt: 'hint', reason: BOUND_RIGHTS, ...base, ...anyOf([binding], 'exists') });
    builder.need({ doubt: 'hint', reason: BOUND_RIGHTS, ...base, ...anyOf(roles, 'exists') });
  }
  const accounts = builder.index.find(subject, 'ServiceAccount', account);
  if (!usesApi || grants.length === 0 || accounts.length === 0) return;

  const at = { object: subject, path: [...specPath, 'serviceAccountName'] };
  const reason = byKubernetes(`It acts as ServiceAccount ${account}, whose rights come from there.`, at);
  builder.need({ ...base, ...anyOf(accounts, 'exists'), reason: byKubernetes('Its token is of that account.', at) });
  const [bindings, ...roles] = rbac.conditionsOf(grants);
  for (const condition of [builder.withContent(bindings!, subjectAmong([workload])), ...roles])
    builder.need({ ...base, ...condition, reason });
}

/**
 * A call that must succeed needs one of the grants that allow it. That also holds for an account that is not in the
 * input, such as `default`: the input would not give it a right that it already had.
 */
function calledRightNeeds(builder: NeedsBuilder, rbac: Rbac, workload: Workload): void {
  const { object: subject, account } = workload;
  const all = rbac.grantsOf(workload);
  const needsOneOfAll = builder.index.find(subject, 'ServiceAccount', account).length > 0;
  const requests = blockingCalls(builder.index, workload)
    .filter((call) => call.isRequired && reachesOwnCluster(call))
    .flatMap((call) =>
      rightsOfCall(builder.index, call, subject.home).map((right) => ({
        call,
        grants: all.filter((grant) => rbac.allows(grant, right) !== false),
      })),
    )
    .filter(({ grants }) => !needsOneOfAll || grants.length < all.length);
  for (const { call, grants } of distinctBy(requests, (one) => one.grants.map(({ binding }) => binding.key).join())) {
    const reason = callReason(workload, call);
    for (const condition of rbac.conditionsOf(grants))
      builder.need({ subject, to: 'ready', role: 'pods', ...condition, reason });
  }
}

function callReason({ object, account }: Workload, { tool, words, path }: KubectlCall): Reason {
  const because = `Its container runs ${tool ?? `kubectl ${words[0]}`} as ServiceAccount ${account}.`;
  return byKubernetes(because, { object, path });
}

/** In an update, a workload needs the revision of its RBAC that allows what it does. */
function changedRightNeeds(builder: NeedsBuilder, changes: RightChanges, workload: Workload): void {
  const { object: subject, account } = workload;
  const base = { subject, to: 'ready', role: 'pods' } as const;
  const calls = blockingCalls(builder.index, workload);
  for (const call of calls.filter((one) => !one.optional && reachesOwnCluster(one))) {
    const reason = callReason(workload, call);
    for (const right of rightsOfCall(builder.index, call, subject.home))
      for (const condition of changes.conditionsFor([workload], right)) builder.need({ ...base, ...condition, reason });
  }

  const gained = calls.length === 0 && changes.firstGainOf(workload);
  if (!gained) return;
  const guess = {
    claim: `${nameOf(subject)} is taken to use the new right, since no long-running workload shares its account.`,
    settle: 'If it can do without that right in this update, nothing needs doing.',
  };
  const reason = { ...byKubernetes(`It acts as ServiceAccount ${account}.`), imposedBy: A_GUESS, guess };
  for (const condition of changes.conditionsFor([workload], gained)) builder.need({ ...base, ...condition, reason });
}

const ACCOUNT_LINGERS =
  'An update that only removes serviceAccountName keeps the account, through the deprecated serviceAccount field. Set it to default instead.';

/** Returns the account that a patched workload keeps, although its manifest no longer names one. */
function lingeringAccountOf(builder: NeedsBuilder, { object, specPath, runs }: Workload): string | undefined {
  const former = builder.formerOf(object);
  if (!former || runs === 'task' || !makesPods(object.type)) return undefined;
  const states = ({ body }: KubeObject, field: string): boolean => valueAt(body, ...specPath, field) !== undefined;
  if (
    states(former, 'serviceAccount') ||
    states(object, 'serviceAccount') ||
    textAt(object.body, ...specPath, 'serviceAccountName')
  )
    return undefined;
  const account = workloadOf(former)?.account;
  return account === 'default' ? undefined : account;
}
