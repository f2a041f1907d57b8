// Takes over the sets that Grove's operator ran, without replacing a pod.
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isSameJson } from '../../kube/merge-patch.ts';
import { distinct } from '../../model/collections.ts';
import { listAt, numberAt, recordAt, textAt, type Json, type JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { canonicalPodSpec, GROVE_HASHES, groveHashesOf, groveHashesText } from '../model/grove-hashes.ts';
import { withChannel } from '../model/compute-domains.ts';
import { GROVE_API, GROVE_GROUP, MANAGED_BY, OUR_GROUP, PART_OF } from '../model/labels.ts';
import { domainName, type Clique, type Replica } from '../model/replica.ts';
import { setHashOf, templateOf } from '../model/template.ts';
import { replicaIndexOf } from './caches.ts';
import type { CliqueContext } from './context.ts';
import { APPLIED_HASH } from './writer.ts';

const OUR_HASH = /^[\da-f]{10}$/;

/**
 * Records on a set the hashes under which Grove ran its present template, and returns whether there were new ones.
 * Until then the set's status has another hash than its template, so nothing is updated.
 */
export async function adoptGroveHashes({ caches, writer, runtime }: CliqueContext, set: LiveObject): Promise<boolean> {
  const template = templateOf(set);
  const published = textAt(set, 'status', 'currentGenerationHash');
  if (caches.api !== GROVE_API || published === template.hash) return false;
  const replicas = caches.presentIndices(set).map((index) => caches.replica(set, index));
  const known = groveHashesOf(set);
  const hashes = new Map(known);
  const inUse = template.cliques.map((wanted) => {
    const copies = replicas.flatMap((replica) =>
      replica.cliques.filter((clique) => clique.template === wanted).map((clique) => ({ replica, clique })),
    );
    if (copies.some(({ clique }) => clique.hash === wanted.hash)) return wanted;
    const hash = copies.find(({ replica, clique }) => hasGrovesHash(clique) && isCurrent(replica, clique))?.clique.hash;
    if (hash) hashes.set(wanted.ownHash, hash);
    return hash ? { ...wanted, hash } : undefined;
  });
  if (groveHashesText(hashes) === groveHashesText(known)) return false;
  if (published && inUse.every((clique) => clique !== undefined)) hashes.set(setHashOf(inUse), published);
  await writer.patch(caches.sets, set, { metadata: { annotations: { [GROVE_HASHES]: groveHashesText(hashes) } } });
  runtime.events.record(set, 'Normal', 'TakenOver', 'the pods that Grove started from this template keep running');
  return true;
}

function hasGrovesHash({ object, hash }: Clique): boolean {
  return hash !== undefined && !(OUR_HASH.test(hash) && object?.metadata.annotations?.[APPLIED_HASH]);
}

/** Whether a PodClique has the set's present template: by Grove's word or, if the set has changed since, by content. */
function isCurrent(replica: Replica, clique: Clique): boolean {
  const [{ set }, { object, template }] = [replica, clique];
  const { generation } = set.metadata;
  const isGrovesStatus =
    numberAt(set, 'status', 'observedGeneration') === generation &&
    conditionOf(set, 'Ready')?.observedGeneration !== generation;
  const revision = textAt(object, 'status', 'currentPodCliqueSetGenerationHash');
  if (isGrovesStatus && revision && revision === textAt(set, 'status', 'currentGenerationHash')) return true;
  return isSameJson(
    authored(object!.metadata, recordAt(object, 'spec', 'podSpec')),
    authored(template, withChannel(template.podSpec, domainName(replica, clique))),
  );
}

const ADDED_KEYS = [MANAGED_BY, PART_OF, 'app.kubernetes.io/name', 'app.kubernetes.io/component'];

/** Returns the part of a PodClique, or of its template, that an operator does not add. */
function authored(metadata: { labels?: StringMap; annotations?: StringMap }, podSpec: Readonly<JsonObject>): Json {
  const isAdded = (key: string): boolean =>
    ADDED_KEYS.includes(key) || key.startsWith(`${GROVE_GROUP}/`) || key.startsWith(`${OUR_GROUP}/`);
  const ownKeys = (entries: StringMap = {}): Json =>
    Object.fromEntries(Object.entries(entries).filter(([key]) => !isAdded(key)));
  const containers = (field: string): Json[] =>
    listAt(podSpec, field).map((container) => ({
      ...recordAt(container),
      env: listAt(container, 'env').filter((variable) => !textAt(variable, 'name')?.startsWith('GROVE_PCSG_')),
    }));
  const spec = { ...podSpec, containers: containers('containers'), initContainers: containers('initContainers') };
  return [ownKeys(metadata.labels), ownKeys(metadata.annotations), canonicalPodSpec(spec)];
}

const CHILD_FINALIZERS = ['grove.io/podclique.grove.io', 'grove.io/podcliquescalinggroup.grove.io'];

/** Removes Grove's finalizers from PodCliques and groups. The set's own finalizer holds until they are gone. */
export async function releaseGroveFinalizers({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  if (caches.api !== GROVE_API) return;
  const isGroves = (name: string): boolean => CHILD_FINALIZERS.includes(name);
  // If someone has removed a group's finalizer and deleted it, only their labels lead to its cliques.
  const terminating = caches.terminatingCliquesOf(replica.set).filter((one) => replicaIndexOf(one) === replica.index);
  // The cliques come first, since they are found through their group.
  for (const kind of [caches.cliques, caches.groups]) {
    const owned = caches.childrenOf(replica.set, kind, replica.index);
    const children = kind === caches.cliques ? distinct([...owned, ...terminating]) : owned;
    await writer.each(
      children.filter(({ metadata }) => metadata.finalizers?.some(isGroves)),
      (child) => {
        const finalizers = child.metadata.finalizers!.filter((name) => !isGroves(name));
        return writer.patch(kind, child, { metadata: { finalizers } });
      },
    );
  }
}
