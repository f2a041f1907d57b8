import { objectKey, type Informer } from '../../cluster/informer.ts';
import { hasStatus } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import { withTransitionTimes, type DesiredCondition } from '../../controller-runtime/conditions.ts';
import { editMetadata, withFinalizer, withoutFinalizer, writeStatus } from '../../controller-runtime/object-writes.ts';
import { addressOf } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { mergePatchBetween } from '../../kube/merge-patch.ts';
import { compareText } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import type { Symphony } from '../api/symphony-crd.ts';
import {
  API_VERSION,
  COMPOSITIONS,
  FINALIZER,
  isDeleting,
  SYMPHONIES,
  SYMPHONY_DELETING,
  type Composition,
} from '../api/types.ts';
import { membersOf, merged, type SymphonyMember } from './variations.ts';

const WORKERS = 8;
/** The changes of a Symphony's Compositions are gathered for this long. */
const PAUSE = 50;

/** Starts the Symphony controller, which shares the Composition controller's informer. */
export async function startSymphonies(runtime: Runtime, compositions: Informer): Promise<void> {
  const symphonies = await runtime.watch(SYMPHONIES, runtime.shard.labels);
  const ownersOf = ({ metadata }: LiveObject): { name: string; uid: string }[] =>
    metadata.ownerReferences?.filter(({ kind }) => kind === SYMPHONIES.kind) ?? [];
  const byOwner = compositions.index((composition) => ownersOf(composition).map(({ uid }) => uid));
  const ownedBy: SymphonyContext['ownedBy'] = ({ metadata }) => byOwner(metadata.uid) as Composition[];
  const queue = runtime.queue('symphonies', WORKERS, async (key) => {
    const symphony = symphonies.get(...(key.split('/') as [string, string]));
    if (symphony) await reconcileSymphony({ runtime, symphonies, compositions, ownedBy }, symphony as Symphony);
  });
  symphonies.onChange((_, after) => after && queue.add(objectKey(after)));
  compositions.onChange((before, after) => {
    for (const composition of [before, after]) {
      for (const { name } of composition ? ownersOf(composition) : []) {
        queue.addAfter(`${composition!.metadata.namespace}/${name}`, PAUSE);
      }
    }
  });
}

interface SymphonyContext {
  readonly runtime: Runtime;
  readonly symphonies: Informer;
  readonly compositions: Informer;
  readonly ownedBy: (symphony: Symphony) => Composition[];
}

async function reconcileSymphony(context: SymphonyContext, symphony: Symphony): Promise<void> {
  const { runtime, symphonies, compositions, ownedBy } = context;
  if (isDeleting(symphony)) return finalize(context, symphony);
  await editMetadata(runtime, symphonies, symphony, (metadata) => withFinalizer(metadata, FINALIZER));
  const members = membersOf(symphony);
  const valid = members.filter(({ fault }) => !fault);
  const find = ({ name }: SymphonyMember): Composition | undefined =>
    ownedBy(symphony).find((c) => c.metadata.name === name);

  // Removals come first, so that an annotation that moves never has two holders.
  for (const member of valid) {
    const composition = find(member);
    const removals = Object.entries(member.variation.annotations ?? {}).filter(([, value]) => value === '');
    if (!composition?.metadata.annotations || removals.length === 0) continue;
    await editMetadata(runtime, compositions, composition, ({ annotations }) => ({
      annotations: merged(annotations, Object.fromEntries(removals)),
    }));
  }
  const refusals: unknown[] = [];
  const attempt = (write: Promise<unknown>): Promise<unknown> => write.catch((error) => refusals.push(error));
  const unwanted = ownedBy(symphony).filter(({ metadata }) => !members.some(({ name }) => name === metadata.name));
  await Promise.all([
    ...valid.map((member) => attempt(createOrUpdate(context, symphony, member, find(member)))),
    ...unwanted.map((composition) => attempt(remove(context, composition))),
  ]);

  const lasting = refusals.filter(
    (error) => !isTransient(error) && !(hasStatus(error, 409) && error.reason === 'Conflict'),
  );
  const faults = [...members.flatMap(({ fault }) => fault ?? []), ...lasting.map(messageOf)];
  const required = members
    .filter(({ variation }) => !variation.optional)
    .map((member) => [member, find(member)] as const);
  const latest = symphonies.get(symphony.metadata.namespace, symphony.metadata.name);
  if (latest && latest.metadata.generation === symphony.metadata.generation) {
    await writeStatus(runtime, symphonies, latest, statusOf(symphony, required, faults, runtime.clock.now()));
  }
  for (const fault of faults) runtime.events.record(symphony, 'Warning', 'InvalidVariation', fault);
  if (refusals.length > 0) throw refusals[0];
}

async function createOrUpdate(
  context: SymphonyContext,
  symphony: Symphony,
  member: SymphonyMember,
  present?: Composition,
): Promise<void> {
  const { runtime, compositions } = context;
  const { namespace, uid } = symphony.metadata;
  const { name, variation, spec } = member;
  if (present && isDeleting(present)) return;
  const { labels = {}, annotations = {} } = present?.metadata ?? {};
  const wanted = {
    metadata: {
      // The shard's labels make the controller that serves the Symphony serve its Compositions too.
      labels: { ...merged(labels, variation.labels), ...runtime.shard.labels },
      annotations: merged(annotations, variation.annotations),
    },
    spec,
  };
  const address = { type: COMPOSITIONS, namespace, name };
  if (!present) {
    const owner = { apiVersion: API_VERSION, kind: symphony.kind, name: symphony.metadata.name, uid, controller: true };
    const metadata = { ...wanted.metadata, namespace, name, ownerReferences: [owner] };
    const body = { apiVersion: API_VERSION, kind: COMPOSITIONS.kind, metadata, spec };
    return compositions.wrote(await runtime.cluster.create(address, body));
  }
  const changes = mergePatchBetween({ metadata: { labels, annotations }, spec: present.spec }, wanted);
  if (Object.keys(changes).length > 0) compositions.wrote(await runtime.cluster.patch(address, changes));
}

async function remove({ runtime, compositions }: SymphonyContext, composition: Composition): Promise<void> {
  if (isDeleting(composition)) return;
  const lingering = await runtime.cluster.delete(addressOf(COMPOSITIONS, composition), {
    uid: composition.metadata.uid,
  });
  if (lingering) compositions.wrote(lingering);
}

/** Deletes a deleted Symphony's Compositions, and orphans their objects. */
async function finalize(context: SymphonyContext, symphony: Symphony): Promise<void> {
  const { runtime, symphonies, compositions } = context;
  // With `--cascade=orphan` the Compositions stay too, once the garbage collector has removed their owner references.
  if (symphony.metadata.finalizers?.includes('orphan')) return;
  const { items } = await runtime.cluster.list({ type: COMPOSITIONS, namespace: symphony.metadata.namespace });
  const owned = items.filter(({ metadata }) =>
    metadata.ownerReferences?.some(({ uid }) => uid === symphony.metadata.uid),
  );
  for (const composition of owned as Composition[]) {
    if (composition.metadata.labels?.[SYMPHONY_DELETING] !== 'true') {
      const patch = { metadata: { labels: { [SYMPHONY_DELETING]: 'true' } } };
      compositions.wrote(await runtime.cluster.patch(addressOf(COMPOSITIONS, composition), patch));
    }
    await remove(context, composition);
  }
  if (owned.length > 0) return;
  await editMetadata(runtime, symphonies, symphony, (metadata) => withoutFinalizer(metadata, FINALIZER));
}

function statusOf(
  symphony: Symphony,
  required: readonly (readonly [SymphonyMember, Composition | undefined])[],
  faults: readonly string[],
  now: number,
): JsonObject {
  const timeOf = (step: 'synthesized' | 'reconciled' | 'ready'): string | undefined => {
    const times = required.map(([, composition]) => {
      const current = composition?.status?.currentSynthesis;
      return current?.observedCompositionGeneration === composition?.metadata.generation ? current?.[step] : undefined;
    });
    if (times.includes(undefined)) return undefined;
    return (times as string[]).sort(compareText).at(-1) ?? symphony.metadata.creationTimestamp;
  };
  const isReady = (composition: Composition | undefined): boolean =>
    composition?.status?.observedGeneration === composition?.metadata.generation &&
    conditionOf(composition ?? {}, 'Ready')?.isTrue === true;
  const [member, behind] = required.find(([, composition]) => !isReady(composition)) ?? [];
  const { status = 'PendingSynthesis', error } = behind?.status?.simplified ?? {};
  const waiting = `${member?.name} is ${status === 'Ready' ? 'being changed' : status}${error ? `: ${error}` : ''}`;
  const condition: DesiredCondition =
    faults.length > 0
      ? { type: 'Ready', status: 'False', reason: 'InvalidVariation', message: faults.slice(0, 5).join('; ') }
      : member
        ? { type: 'Ready', status: 'False', reason: 'NotReady', message: waiting }
        : { type: 'Ready', status: 'True', reason: 'Ready', message: '' };
  return {
    observedGeneration: symphony.metadata.generation,
    ...{ synthesized: timeOf('synthesized'), reconciled: timeOf('reconciled'), ready: timeOf('ready') },
    conditions: withTransitionTimes(symphony, [condition], now),
  };
}
