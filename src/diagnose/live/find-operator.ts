import { parseGroupKind } from '../../kube/group-kind.ts';
import { entriesOwning } from '../../kube/managed-fields.ts';
import { distinct } from '../../model/collections.ts';
import { numberAt, recordAt, textAt, textsAt, type Json } from '../../model/json.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { workloadOf } from '../../model/workload.ts';
import { NeedsBuilder } from '../../needs/builder/needs-builder.ts';
import { Operators } from '../../needs/kubernetes/operators.ts';
import { accountsIn, BINDING_TYPES, Rbac, RBAC_TYPES } from '../../needs/kubernetes/rbac.ts';
import type { CachedReader } from './cached-reader.ts';
import { LONG_RUNNING, readCrdOf } from './object-state.ts';
import { withSubjectFirst, type ExistingObject } from './observed-object.ts';

/** These field manager names are too generic to identify a program. */
export const GENERIC_MANAGER =
  /^(kubectl.*|manager|controller|operator|main|helm|tideway|unknown|Go-http-client|OpenAPI-Generator)$/;

/** Many unrelated operators have API groups under these domains. */
const SHARED_DOMAIN = /^(k8s|x-k8s|kubernetes|openshift)\.io$|^coreos\.com$/;

export interface OperatorSearch {
  readonly workloads: readonly ExistingObject[];
  /** Workloads and RBAC could be read in every namespace, so an operator that was not found is not there. */
  readonly isComplete: boolean;
  /** These workloads have lost their ServiceAccount, or the RBAC to update the object. */
  readonly unauthorized: readonly ExistingObject[];
  /** These ServiceAccounts still have rights over the kind, but no workload uses them. */
  readonly idleAccounts: readonly string[];
  /** If no workload is found: a Lease that is named like the operator, and that something still renews. */
  readonly lease?: ExistingObject;
}

/** Lists the field managers that wrote a finalizer or, if none is given, the status. */
export function managersOf({ live }: ExistingObject, finalizer?: string): string[] {
  const path = finalizer === undefined ? ['status'] : ['metadata', 'finalizers', { member: finalizer }];
  return distinct(entriesOwning(live.metadata, ...path).map(({ manager }) => manager));
}

/** Finds the workloads that reconcile an object, by their RBAC and then by the object's field managers. */
export async function findOperator(
  subject: ExistingObject,
  reader: CachedReader,
  finalizer?: string,
): Promise<OperatorSearch> {
  const lists = await Promise.all([...LONG_RUNNING, ...RBAC_TYPES].map((type) => reader.list(type)));
  const all = lists.flatMap((list) => list ?? []);
  const running = all.filter(({ type }) => LONG_RUNNING.includes(type));
  const definition = subject.group.includes('.') ? await readCrdOf(subject, reader) : undefined;
  const builder = new NeedsBuilder(withSubjectFirst(subject, [definition, ...all.map(withOneReplica)]), { rules: [] });
  const rbac = new Rbac(builder.index);
  // Many workloads may update a built-in kind, so the finalizer's domain must identify the operator.
  const writers = definition
    ? (new Operators(builder.index, rbac).of(subject).conditions[0]?.targets ?? [])
    : writersOfDomain(finalizer?.split('/')[0] ?? '', builder, rbac);
  const entitled = new Set(writers.map(({ key }) => key));

  const managers = [...managersOf(subject, finalizer), ...managersOf(subject)].filter(
    (name) => !GENERIC_MANAGER.test(name),
  );
  const hasWritten = ({ name }: ExistingObject): boolean =>
    managers.some((manager) => `-${name}-`.includes(`-${manager}-`) || manager.endsWith(`-${name}`));
  const byRights = running.filter(({ key }) => entitled.has(key));
  const byName = (byRights.length > 0 ? byRights : running).filter(hasWritten);
  const workloads = byName.length > 0 ? byName : byRights;
  const isComplete = !lists.includes(undefined);
  const unauthorized: ExistingObject[] = [];
  for (const object of definition && isComplete && finalizer ? workloads : []) {
    const workload = workloadOf(withOneReplica(object))!;
    const account = await reader.get('ServiceAccount', workload.account, object.namespace);
    const hasRights =
      entitled.has(object.key) ||
      rbac.grantsOf(workload).some((grant) => covers(rbac.writeRulesOf(grant), ['*', subject.group]));
    if (!hasRights || (account && !account.live)) unauthorized.push(object);
  }
  const idleAccounts = definition ? idleAccountsOf(subject, builder, rbac) : [];
  const domain = definition ? subject.group : (finalizer?.split('/')[0] ?? '');
  const lease = isComplete && workloads.length === 0 ? await renewedLease(domain, managers, reader) : undefined;
  return { workloads, isComplete, unauthorized, idleAccounts, lease };
}

/**
 * An operator outside the cluster, or with rights over everything, still shows in its leader election. Kubebuilder ends
 * that Lease's name with the project's domain, and others name it after the project or the program.
 */
async function renewedLease(
  domain: string,
  managers: readonly string[],
  reader: CachedReader,
): Promise<ExistingObject | undefined> {
  const project = domain.split('.').slice(-2);
  const isShared = project.length < 2 || SHARED_DOMAIN.test(project.join('.'));
  const words = [...managers, ...(isShared ? [] : [project[0]!])];
  return (await reader.listAll(['Lease.coordination.k8s.io'])).find(({ name, live }) => {
    const isNamedAlike =
      (domain !== '' && name.endsWith(`.${isShared ? domain : project.join('.')}`)) ||
      words.some((word) => `-${name}-`.includes(`-${word}-`));
    const renewed = Date.parse(textAt(live, 'spec', 'renewTime') ?? '');
    const lapses = renewed + (numberAt(live, 'spec', 'leaseDurationSeconds') ?? 0) * 1000;
    return isNamedAlike && Boolean(textAt(live, 'spec', 'holderIdentity')) && lapses > reader.now();
  });
}

/** An operator that is scaled to zero is still the operator. */
function withOneReplica(object: ExistingObject): KubeObject {
  if (numberAt(object.body, 'spec', 'replicas') !== 0) return object;
  return { ...object, body: { ...object.body, spec: { ...recordAt(object.body, 'spec'), replicas: 1 } } };
}

/**
 * Finds the workloads that may write an API group related to a domain, such as `argoproj.io` for `argocd.argoproj.io`.
 */
function writersOfDomain(domain: string, { index }: NeedsBuilder, rbac: Rbac): KubeObject[] {
  const isRelated = (group: string): boolean =>
    group.includes('.') && (`.${domain}`.endsWith(`.${group}`) || group.endsWith(`.${domain}`));
  return index.workloads
    .filter((workload) =>
      rbac
        .grantsOf(workload)
        .flatMap((grant) => rbac.writeRulesOf(grant))
        .some((rule) => textsAt(rule, 'apiGroups').some(isRelated)),
    )
    .map(({ object }) => object);
}

function idleAccountsOf(subject: ExistingObject, { index }: NeedsBuilder, rbac: Rbac): string[] {
  const inUse = new Set(index.workloads.map(({ object, account }) => `${object.namespace}/${account}`));
  const accounts = BINDING_TYPES.toReversed()
    .flatMap((type) => index.within(subject, type))
    .filter((binding) => covers(rbac.writeRulesOf(rbac.grantBy(binding)), [subject.group]))
    .flatMap(accountsIn)
    .filter(({ namespace, name }) => !inUse.has(`${namespace}/${name}`));
  return distinct(accounts.map((account) => fullNameOf({ ...parseGroupKind('ServiceAccount'), ...account })));
}

function covers(rules: readonly Json[], groups: readonly string[]): boolean {
  return rules.some((rule) => textsAt(rule, 'apiGroups').some((group) => groups.includes(group)));
}
