// A bystander is on the cluster and in no manifest: it is someone else's, or was made at run time.
import { operatorFinalizersOf } from '../kube/finalizers.ts';
import { isCustom, parseGroupKind } from '../kube/group-kind.ts';
import { INGRESS } from '../kube/snapshot/records.ts';
import type { Snapshot } from '../kube/snapshot/snapshot.ts';
import { API_SERVICE, WEBHOOK_TYPES } from '../kube/webhooks.ts';
import { distinct, distinctBy, pushTo } from '../model/collections.ts';
import type { Guess } from '../model/graph.ts';
import { allOf, type Containment, type Contention } from '../model/need.ts';
import { fullNameOf, nameOf, type KubeObject } from '../model/object.ts';
import { byKubernetes, type NeedsOptions } from './builder/needs-builder.ts';
import { findNeeds, type Needs } from './find-needs.ts';

interface BystanderOptions extends NeedsOptions {
  readonly snapshot: Snapshot;
  /** The objects of every revision, none of which is a bystander. */
  readonly declared: readonly KubeObject[];
  /** Whether those include the revision that runs. */
  readonly knowsEarlier: boolean;
  /** Whether the deployer deletes in the foreground, so that an owner is not gone before its dependents. */
  readonly awaitsDependents: boolean;
}

/**
 * Adds what bystanders need of the input and keep from it. They are looked at in a pass of their own, so that no need
 * of the input comes to rest on one.
 */
export function withBystanders(found: Needs, objects: readonly KubeObject[], options: BystanderOptions): Needs {
  const { snapshot, declared } = options;
  const ours = new Set(declared.map((object) => snapshot.find(object)));
  const candidates = snapshot.types
    .flatMap((type) => relevantAmong(snapshot, type, objects))
    .filter((one) => !ours.has(one));
  if (candidates.length === 0) return found;
  const others = new Set(candidates);
  const former = new Map([...(options.former ?? []), ...candidates.map((one) => [one.key, one] as const)]);
  const all = findNeeds([...objects, ...candidates], { ...options, former });
  const areOurs = (targets: readonly KubeObject[]): boolean => !targets.some((target) => others.has(target));

  const needs = all.needs
    .filter(
      ({ subject, to, state, doubt, targets }) =>
        others.has(subject) && to === 'delete' && state !== 'gone' && !doubt && areOurs(targets),
    )
    .map((need) => ({
      ...need,
      reason: { ...need.reason, because: `It is on the cluster and in no manifest. ${need.reason.because}` },
    }));
  const guards = [...all.guards]
    .filter(({ guard, subject, backend }) => others.has(guard) && areOurs([subject, ...backend.targets]))
    .map((guard) => ({ ...guard, reason: { ...guard.reason, guess: staysOn(guard.guard) } }));
  const rivalOf = ({ reason }: Contention): KubeObject | undefined => reason.objects?.find((one) => others.has(one));
  const contentions = distinctBy(
    all.contentions.filter((contention) => !others.has(contention.subject) && rivalOf(contention)),
    (contention) => `${contention.subject.key} ${rivalOf(contention)!.key}`,
  ).map((contention) => withRival(contention, rivalOf(contention)!, options));
  const needers = new Set(needs.map(({ subject }) => subject));
  // A hook that deletes every object of a kind deletes these too, and waits for them.
  const effects = all.effects.filter(({ target }) => needers.has(target));
  const actors = new Set(effects.map(({ actor }) => actor));
  const awaited = all.needs.flatMap((need) => {
    const targets = need.targets.filter((target) => needers.has(target));
    return actors.has(need.subject) && need.state === 'gone' && targets[0]
      ? { ...need, ...allOf(targets, 'gone') }
      : [];
  });
  const containments = all.containments
    .map((containment) => ({ ...containment, members: containment.members.filter((member) => needers.has(member)) }))
    .filter(({ container, members }) => members.length > 0 && !others.has(container));
  return {
    ...found,
    needs: [...found.needs, ...needs, ...awaited],
    effects: [...found.effects, ...effects],
    guards: [...found.guards, ...guards],
    contentions: [...found.contentions, ...contentions],
    containments: [...found.containments, ...containments, ...ownerships(objects, needers, options)],
    bystanders: distinct([...needers, ...guards.map(({ guard }) => guard), ...contentions.map((one) => rivalOf(one)!)]),
  };
}

function relevantAmong(snapshot: Snapshot, type: string, objects: readonly KubeObject[]): KubeObject[] {
  if (isCustom(parseGroupKind(type))) {
    const mayWait = snapshot.data.objects[type]!.some(({ finalizers }) => finalizers);
    return mayWait ? snapshot.ofType(type).filter(({ body }) => operatorFinalizersOf(body).length > 0) : [];
  }
  if (type === 'ResourceQuota' || type === 'LimitRange') {
    const namespaces = new Set(objects.map(({ namespace }) => namespace));
    return snapshot.ofType(type).filter(({ namespace }) => namespaces.has(namespace));
  }
  const isRival = (type === INGRESS || type === 'Service') && objects.some((object) => object.type === type);
  return isRival || [...WEBHOOK_TYPES, API_SERVICE].includes(type) ? snapshot.ofType(type) : [];
}

/** Says whose the holder is. One that a deployer has put beside the subject may be the subject under its former name. */
function withRival(
  contention: Contention,
  rival: KubeObject,
  { snapshot, knowsEarlier }: BystanderOptions,
): Contention {
  const { subject, reason, holders } = contention;
  if (!holders.includes(rival)) return contention;
  const deployedBy = snapshot.recordOf(rival)?.deployedBy;
  const whose = `${fullNameOf(rival)} is on the cluster${deployedBy ? `, from ${deployedBy},` : ''} and not in the input.`;
  const isRenamed = deployedBy && !knowsEarlier && rival.namespace === subject.namespace;
  const renamed = {
    claim: `${nameOf(rival)} is taken not to be something that this change prunes.`,
    settle: 'Give the revision that runs with --against.',
  };
  const guess = reason.guess ?? (isRenamed ? renamed : undefined);
  return { ...contention, reason: { ...reason, because: `${reason.because} ${whose}`, guess } };
}

function staysOn(guard: KubeObject): Guess {
  return {
    claim: `${nameOf(guard)} was made at run time, and is taken to stay when its backend goes.`,
    settle: 'If whatever made it also removes it, nothing needs doing.',
  };
}

/** An owner with a finalizer is taken to wait for its dependents, since that is what most such finalizers are for. */
function ownerships(
  objects: readonly KubeObject[],
  dependents: ReadonlySet<KubeObject>,
  { snapshot, awaitsDependents }: BystanderOptions,
): Containment[] {
  const manifests = new Map(objects.map((object) => [snapshot.find(object), object]));
  const members = new Map<KubeObject, KubeObject[]>();
  for (const dependent of dependents) {
    const line = new Set([dependent]);
    for (const live of line) for (const owner of snapshot.ownersOf(live)) line.add(snapshot.find(owner) ?? dependent);
    for (const owner of line) {
      const manifest = manifests.get(owner);
      if (manifest && (awaitsDependents || operatorFinalizersOf(owner.body).length > 0))
        pushTo(members, manifest, dependent);
    }
  }
  const reason = byKubernetes('Deleting an object deletes what it owns.');
  return [...members].map(([container, owned]) => ({ container, members: owned, reason }));
}
