import { operatorFinalizersOf } from '../../kube/finalizers.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { placeLive } from '../../kube/placement.ts';
import { claimPrefixesOf, deletesClaims } from '../../kube/stateful-set.ts';
import { distinct, distinctBy, groupBy } from '../../model/collections.ts';
import { listAt, textsAt } from '../../model/json.ts';
import { fullNameOf, nameOf, type KubeObject } from '../../model/object.ts';
import { listed, namesOf } from '../../model/phrases.ts';
import { workloadOf } from '../../model/workload.ts';
import { findNeeds } from '../../needs/find-needs.ts';
import { groupsProvidedBy, matchesAny } from '../../needs/rules/selector.ts';
import { describeUnlisted } from '../../revision/deletion-messages.ts';
import type { Requests } from '../clients/requests.ts';
import { discoverDeletable, HIGH_VOLUME_KINDS, listMetadata } from '../deletion/listings.ts';
import { deletionsOf, type PreparedRun } from './prepared-run.ts';

/** Adds warnings about deletions that leave claims behind, strand finalizers, or are refused for now. */
export async function withDeletionWarnings(requests: Requests, prepared: PreparedRun): Promise<PreparedRun> {
  const messages = [
    ...refusedForNow(prepared),
    ...unlistedDependents(prepared),
    ...claimsLeftBehind(prepared),
    ...(await strandedFinalizers(requests, prepared)),
  ];
  return { ...prepared, warnings: [...prepared.warnings, ...messages.map((message) => ({ message }))] };
}

/**
 * These are only warnings, because the run may remove the cause, as when an operator cleans up. It checks again later.
 */
function refusedForNow({ deletions }: PreparedRun): string[] {
  return [...deletions.checked].flatMap(([object, { objection }]) =>
    objection ? `As things stand, ${fullNameOf(object)} will not be deleted: ${objection}` : [],
  );
}

function unlistedDependents({ deletions }: PreparedRun): string[] {
  const unlisted = [...deletions.checked.values()].flatMap(({ objection, cascade }) =>
    objection ? [] : cascade.unlisted,
  );
  return unlisted.length > 0
    ? [`What is deleted may own more than is listed, since ${describeUnlisted(unlisted)}.`]
    : [];
}

/** Kubernetes keeps the claims of a deleted StatefulSet, and the stack does not own them. */
function claimsLeftBehind(prepared: PreparedRun): string[] {
  const deleted = deletionsOf(prepared);
  const namespaces = new Set(deleted.filter(({ type }) => type === 'Namespace').map(({ name }) => name));
  return deleted.flatMap((set) => {
    const body = prepared.found.get(set.key) ?? set.body;
    const names = set.type === 'StatefulSet.apps' ? claimPrefixesOf(body).map((prefix) => `${prefix}*`) : [];
    if (names.length === 0 || deletesClaims(body, 'whenDeleted')) return [];
    const consequence = namespaces.has(set.namespace) ? `, so Namespace ${set.namespace} goes only with --force` : '';
    return `The claims of ${nameOf(set)} (${names.join(', ')}) stay${consequence}.`;
  });
}

const ROLES = ['Role.rbac.authorization.k8s.io', 'ClusterRole.rbac.authorization.k8s.io'];
const RBAC_GROUP = 'rbac.authorization.k8s.io';

/**
 * Warns of live objects, in any stack or none, whose finalizers only an operator that the run deletes would remove.
 * The needs say which workload is whose operator, as they do within one stack.
 */
async function strandedFinalizers(requests: Requests, prepared: PreparedRun): Promise<string[]> {
  const deleted = new Set(deletionsOf(prepared));
  const warnings: string[] = [];
  for (const [cluster, members] of groupBy(deleted, (object) => object.cluster)) {
    const groups = groupsOperatedBy(members, prepared);
    if (groups.length === 0) continue;
    const own = prepared.revision.entries.map(({ object }) => object).filter((object) => object.cluster === cluster);
    const remaining = await objectsWithFinalizers(requests, prepared, members[0]!, groups);
    const subjects = new Set(remaining);
    const keys = new Set(remaining.map(({ key }) => key));
    const rules = [...requests.clients.rules, ...prepared.revision.rules];
    const { needs } = findNeeds([...own.filter(({ key }) => !keys.has(key)), ...remaining], { rules });
    const lost = needs.filter(
      ({ subject, to, state, doubt, targets, count }) =>
        subjects.has(subject) &&
        to === 'delete' &&
        state !== 'gone' &&
        !doubt &&
        targets.filter((target) => !deleted.has(target)).length < count,
    );
    // The first need of an object names its operator's workload, and the others its account and RBAC.
    const firstNeeds = distinctBy(lost, ({ subject }) => subject);
    for (const [operator, group] of groupBy(firstNeeds, ({ targets }) => targets.find((each) => deleted.has(each))!)) {
      const stranded = group.map(({ subject }) => subject);
      const finalizers = distinct(stranded.flatMap(({ body }) => operatorFinalizersOf(body)));
      const names = stranded.map((object) => ({ ...object, name: fullNameOf(object).slice(object.kind.length + 1) }));
      warnings.push(
        `Without ${nameOf(operator)}, nothing may be left to remove the finalizer ${listed(finalizers.slice(0, 3))} from ` +
          `${namesOf(names)}. Delete ${stranded.length > 1 ? 'those' : 'that'} first, or ${stranded.length > 1 ? 'they' : 'it'} will stay Terminating when deleted later.`,
      );
    }
  }
  return warnings;
}

/** The API groups, as globs, whose objects the stack's roles may update or its installers bring. */
function groupsOperatedBy(deleted: readonly KubeObject[], { revision, layout }: PreparedRun): string[] {
  const { rulesAbout } = layout.plan.input.knowledge;
  const installed = deleted.flatMap(
    (object) => rulesAbout.get(object)?.flatMap((rule) => groupsProvidedBy(object, rule)) ?? [],
  );
  const mayOperate = (object: KubeObject): boolean =>
    workloadOf(object)?.runs === 'service' || object.type === 'ServiceAccount' || object.group === RBAC_GROUP;
  const roles = deleted.some(mayOperate) ? revision.entries.filter(({ object }) => ROLES.includes(object.type)) : [];
  const written = roles
    .flatMap(({ object }) => listAt(object.body, 'rules'))
    .filter((rule) => textsAt(rule, 'verbs').some((verb) => ['update', 'patch', '*'].includes(verb)))
    .flatMap((rule) => textsAt(rule, 'apiGroups'));
  return distinct([...installed, ...written]);
}

/** The live objects of those groups that have an operator's finalizer and do not go in this run. */
async function objectsWithFinalizers(
  requests: Requests,
  prepared: PreparedRun,
  about: KubeObject,
  groups: readonly string[],
): Promise<KubeObject[]> {
  const { found, deletions } = prepared;
  const going = new Set([
    ...deletionsOf(prepared).map(({ key }) => found.get(key)?.metadata.uid),
    ...[...deletions.checked.values()].flatMap(({ cascade }) =>
      cascade.objects.filter(({ isForeign }) => !isForeign).map(({ metadata }) => metadata.uid),
    ),
  ]);
  const live = await listGroups(requests, about, groups);
  return live
    .filter((object) => operatorFinalizersOf(object).length > 0 && !going.has(object.metadata.uid))
    .map((body) => placeLive({ ...body, metadata: { ...body.metadata, annotations: {} } }, about.origin, about));
}

/** Falls back to the stack's namespace if the account may not list across the cluster. */
async function listGroups(requests: Requests, about: KubeObject, groups: readonly string[]): Promise<LiveObject[]> {
  const { types } = await discoverDeletable(requests, about);
  const lists = types
    .filter(({ group, kind }) => matchesAny(groups, group) && !HIGH_VOLUME_KINDS.includes(kind))
    .map(async (type) => {
      const { cluster, home } = about;
      const all = await listMetadata(requests, { cluster }, type);
      const isHidden = all.failure === 'forbidden' && type.namespaced;
      return [...(isHidden ? await listMetadata(requests, { cluster, namespace: home }, type) : all).byUid.values()];
    });
  return (await Promise.all(lists)).flat();
}
