// What a new pod cannot share with one that runs: a volume, a host port, or a node that anti-affinity forbids.
import { DAEMON_SET } from '../../kube/rollout.ts';
import {
  areKeptApart,
  domainsOf,
  followsToNode,
  HOSTNAME,
  hasAntiAffinity,
  hostPortsOf,
  isConfinedTo,
  repellingKey,
  sharedHostPort,
} from '../../kube/scheduling.ts';
import { CLAIM } from '../../kube/volumes.ts';
import { distinct, distinctBy, pushTo } from '../../model/collections.ts';
import type { Guess, Reason } from '../../model/graph.ts';
import { toJsonText } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { startsPodsNow, workloadOf, type Workload } from '../../model/workload.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn } from '../builder/object-index.ts';
import { adviceOnHolder } from './advice.ts';
import { claimFromTemplate, claimNamesOf, exclusivenessOf } from './claims.ts';
import { changesPods, replicasIn, revisionsOf, rollingUpdateOf, type Revisions } from './revisions.ts';

/** Something that a new pod cannot have while another runs. With no `dependsOn` and no `guess`, that is certain. */
interface Clash {
  readonly what: string;
  readonly because: string;
  readonly claim?: KubeObject;
  readonly dependsOn?: string;
  readonly guess?: Guess;
}

/** How many of the running pods stay, and whether they may be on all the nodes that there are. */
interface Running {
  readonly workload: Workload;
  readonly pods: number;
  readonly mayFillNodes: boolean;
}

export function podContentions(builder: NeedsBuilder): void {
  const all = revisionsOf(
    builder,
    builder.index.workloads.map(({ object }) => object),
  );
  const byShared = new Map<string, Revisions[]>();
  for (const one of all) {
    const services = [one.before, one.after].flatMap((manifest) => serviceOf(manifest) ?? []);
    const keys = services.flatMap((workload) => sharedKeysOf(workload));
    // Of the pods that anti-affinity may keep a new one from, only those of its predecessor are in its way for good.
    if (!one.after && services.some(hasAntiAffinity)) keys.push(keyIn(one.object, one.object.home));
    for (const key of distinct(keys)) pushTo(byShared, key, one);
  }

  const seen = new Set<Revisions>();
  for (const one of all) {
    const workload = one.after && workloadOf(one.after);
    if (!workload || !startsPodsNow(workload) || replicasIn(builder.index, one.object) === 0) continue;
    addRollout(builder, one, workload);
    const keys = [...sharedKeysOf(workload), keyIn(one.object, one.object.home)];
    for (const other of distinct(keys.flatMap((key) => byShared.get(key) ?? []))) {
      // Two new workloads are one pair.
      const isPaired = other.before !== undefined || seen.has(other) || workload.runs === 'task';
      if (other !== one && isPaired) addRival(builder, one, workload, other);
    }
    seen.add(one);
  }
}

/** Only pods that run indefinitely hold anything for long. */
function serviceOf(manifest: KubeObject | undefined): Workload | undefined {
  const workload = manifest && workloadOf(manifest);
  return workload?.runs === 'service' ? workload : undefined;
}

function sharedKeysOf(workload: Workload): string[] {
  const { object } = workload;
  const ports = hostPortsOf(workload).map(({ port }) => keyIn(object, port));
  return [...claimNamesOf(workload).map((name) => keyIn(object, object.home, name)), ...ports];
}

function addRollout(builder: NeedsBuilder, revisions: Revisions, workload: Workload): void {
  const old = serviceOf(revisions.before);
  const update = old && rollingUpdateOf(builder, revisions);
  if (!old || !update) return;
  const { pods, replicas, path } = update;
  // If an old pod stops or the replicas grow, a node is free, or else the workload would not fit in any case.
  const mayFillNodes = pods >= Math.max(replicas.before, replicas.after);
  const clash = clashOf(builder, workload, { workload: old, pods, mayFillNodes });
  if (!clash) return;
  const subject = workload.object;
  const stops = clash.claim ? 'all its old pods' : 'an old pod';
  const advice = `let ${nameOf(subject)} stop ${stops} before a new one is ready, with strategy Recreate or maxUnavailable.`;
  builder.contentions.push({
    ...{ subject, to: 'ready', holders: [], count: 1 },
    reason: {
      ...reasonOf(clash, `Its old and new pods compete for ${clash.what}. ${clash.because} ${update.because}`, [
        subject,
      ]),
      at: { object: subject, path },
      code: 'rollout-blocked',
      contested: { advice, dependsOn: clash.dependsOn, podsToStop: clash.claim ? 'all' : 'one' },
    },
  });
}

function addRival(builder: NeedsBuilder, own: Revisions, workload: Workload, other: Revisions): void {
  const clashWith = (mine: Workload | undefined, manifest: KubeObject | undefined): Clash | undefined => {
    const its = serviceOf(manifest);
    const pods = its ? replicasIn(manifest === other.after ? builder.index : builder.formerIndex, its.object) : 0;
    return mine && its && pods > 0 ? clashOf(builder, mine, { workload: its, pods, mayFillNodes: true }) : undefined;
  };
  const isTask = workload.runs === 'task';
  const [now, later] = [clashWith(workload, other.before), clashWith(workload, other.after)];
  let clash = later ?? now;
  // Two that ran side by side have found room.
  if (!clash || (!isTask && clashWith(serviceOf(own.before), other.before))) return;
  if (!isTask && own.before && !changesPods(own)) return;
  if (later && (clash.dependsOn ?? clash.guess)) {
    // Workloads that are meant to run together are taken to have the nodes for that, and perhaps to share one.
    if (!clash.claim) return;
    if (!isTask || !now) clash = { ...clash, guess: clash.guess ?? SEVERAL_NODES };
  }
  const [subject, holder] = [workload.object, other.object];
  clash = { ...clash, guess: clash.guess ?? guessAboutScaling(builder, holder) };
  const advice =
    later && isTask && clash.claim
      ? `${clash.dependsOn ? `give ${nameOf(subject)} a required pod affinity to the pods of ${nameOf(holder)}, or ` : ''}do the work of ${nameOf(subject)} in an init container of ${nameOf(holder)}.`
      : adviceOnHolder(subject, other, later !== undefined, clash.what);
  builder.contentions.push({
    ...{ subject, to: 'ready', holders: [holder], count: 1, isKept: later !== undefined },
    reason: {
      ...reasonOf(clash, `It competes with ${nameOf(holder)} for ${clash.what}. ${clash.because}`, [subject, holder]),
      code: 'already-taken',
      contested: { advice, dependsOn: clash.dependsOn },
    },
  });
}

/** Charts free a volume for a migration with a hook that scales its holder down. */
function guessAboutScaling({ index }: NeedsBuilder, holder: KubeObject): Guess | undefined {
  const scaler = index.workloads.find(({ object, runs, spec }) => {
    const text = runs === 'task' && object.home === holder.home ? toJsonText(spec) : '';
    return /\bscale\b/.test(text) && text.includes('--replicas');
  });
  const claim = scaler && `${nameOf(scaler.object)} is taken not to scale ${nameOf(holder)} down in time.`;
  return claim ? { claim, settle: 'If it does, nothing needs doing.' } : undefined;
}

function reasonOf({ claim, guess }: Clash, because: string, objects: readonly KubeObject[]): Reason {
  // A claim from a template has the key of its StatefulSet.
  return {
    ...byKubernetes(
      because,
      undefined,
      distinctBy([...objects, claim ?? []].flat(), ({ key }) => key),
    ),
    guess,
  };
}

/** Returns the surest of the things for which the pods compete. */
function clashOf(builder: NeedsBuilder, workload: Workload, running: Running): Clash | undefined {
  const { object: holder } = running.workload;
  const held = new Set(holder.home === workload.object.home ? claimNamesOf(running.workload) : []);
  const claims = claimNamesOf(workload)
    .filter((name) => held.has(name))
    .flatMap((name) => builder.index.find(holder, CLAIM, name)[0] ?? claimFromTemplate(holder, name) ?? []);
  const clashes = [
    ...claims.map((claim) => volumeClash(builder, claim, workload, running)),
    ...(running.mayFillNodes ? nodeClashes(workload, running, nodesFor(builder, workload)) : []),
  ];
  const doubtOf = ({ guess, dependsOn }: Clash): number => (guess ? 2 : dependsOn ? 1 : 0);
  return clashes.filter((clash) => clash !== undefined).sort((a, b) => doubtOf(a) - doubtOf(b))[0];
}

const SEVERAL_NODES: Guess = {
  claim: 'The pods are taken to get different nodes, and the volume to attach to one at a time.',
  settle: 'If they belong on one node, say so with a required pod affinity or a nodeSelector.',
};

function volumeClash(
  builder: NeedsBuilder,
  claim: KubeObject,
  workload: Workload,
  running: Running,
): Clash | undefined {
  const exclusiveness = exclusivenessOf(builder, claim);
  const what = nameOf(claim);
  if (exclusiveness === 'pod') return { what, claim, because: 'It is ReadWriteOncePod, so one pod can use it.' };
  const old = running.workload;
  if (!exclusiveness || followsToNode(workload, old) || followsToNode(old, workload)) return undefined;
  const because = 'It is ReadWriteOnce, so it attaches to one node.';
  if (areKeptApart(workload, old) || repellingKey(workload, old))
    return { what, claim, because: `${because} The pods may not share a node.` };
  if (domainsOf(workload, HOSTNAME)?.length === 1 || workload.object.type === DAEMON_SET) return undefined;
  if (nodesFor(builder, workload) === 1) return undefined;
  // Several pods that share it already are on one node, or have a volume that does not mind.
  const isShared = replicasIn(builder.formerIndex, old.object) > 1 && claim.key !== old.object.key;
  const dependsOn = 'the node that the new pod gets';
  return { what, claim, because, dependsOn, guess: isShared ? SEVERAL_NODES : undefined };
}

function nodesFor({ options }: NeedsBuilder, { object }: Workload): number | undefined {
  return (object.cluster === undefined && options.snapshot?.data.nodes) || undefined;
}

function nodeClashes(workload: Workload, running: Running, nodes = Infinity): (Clash | undefined)[] {
  const old = running.workload;
  const port = areKeptApart(workload, old) ? undefined : sharedHostPort(workload, old);
  const key = repellingKey(workload, old);
  const unlessRoom = (topology: string, clash: Clash, isLikely = false): Clash | undefined => {
    const room = roomFor(workload, running, topology);
    if (room !== 'unknown') return room === 'none' ? clash : undefined;
    const domain = topology === HOSTNAME ? 'node' : `value of ${topology}`;
    // An autoscaler may add a node, so even a full cluster leaves it open.
    if (isLikely || nodes <= running.pods) return { ...clash, dependsOn: `whether another ${domain} is free` };
    const claim = `The old pods are taken to use each ${domain} that suits the new one.`;
    return { ...clash, guess: { claim, settle: `With a ${domain} to spare, nothing needs doing.` } };
  };
  const byPort = { what: `the host port ${port}`, because: 'A node gives it to one pod.' };
  const byAffinity = { what: 'a place to run', because: `Required anti-affinity keeps them apart by ${key}.` };
  // A host port is published for a node that clients know. Many charts use hostNetwork on any node of a large cluster.
  const isPublished = workload.spec.hostNetwork !== true;
  return [
    port === undefined ? undefined : unlessRoom(HOSTNAME, byPort, isPublished),
    key === undefined || areKeptApart(workload, old) ? undefined : unlessRoom(key, byAffinity),
  ];
}

/** Says whether the manifests show a node or a zone that suits the new pod and has no old one. */
function roomFor(workload: Workload, { workload: old, pods }: Running, key: string): 'none' | 'some' | 'unknown' {
  const isEverywhere = ({ object }: Workload): boolean => object.type === DAEMON_SET;
  if (isEverywhere(old) && (isConfinedTo(workload, old) || old.object.key === workload.object.key)) return 'none';
  if (isEverywhere(workload) && isConfinedTo(old, workload)) return 'none';
  const [own, its] = [domainsOf(workload, key), domainsOf(old, key)];
  if (!own) return 'unknown';
  if (own.length > pods) return 'some';
  return its && its.length <= pods && own.every((domain) => its.includes(domain)) ? 'none' : 'unknown';
}
