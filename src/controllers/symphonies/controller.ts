import { objectKey, splitKey, type Informer } from '../../cluster/informer.ts';
import { hasStatus } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import {
  condition,
  editMetadata,
  withFinalizer,
  withoutFinalizer,
  withTransitionTimes,
  writeStatus,
} from '../../controller-runtime/object-writes.ts';
import { addressOf } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { isInShard, shardLabelsOf } from '../../controller-runtime/shard.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { mergePatchBetween } from '../../kube/merge-patch.ts';
import { compareText, reachableFrom } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import { findCycles } from '../../prove/find-cycles.ts';
import { digestOf } from '../../revision/digest.ts';
import {
  API_VERSION,
  COMPOSITIONS,
  FINALIZER,
  isDeleting,
  isReadyAt,
  SYMPHONIES,
  SYMPHONY_DELETING,
  type Composition,
  type Symphony,
  type Variation,
} from '../api/types.ts';

const WORKERS = 8;
/** The changes of a Symphony's Compositions are gathered for this long. */
const PAUSE = 50;

/** Starts the Symphony controller, which shares the Composition controller's informer. */
export async function startSymphonies(runtime: Runtime, compositions: Informer): Promise<void> {
  const symphonies = await runtime.watch(SYMPHONIES, runtime.shard.labels);
  const byOwner = compositions.index((composition) => ownersOf(composition).map(({ uid }) => uid));
  const queue = runtime.queue('symphonies', WORKERS, async (key) => {
    const symphony = symphonies.get(...splitKey(key)) as Symphony | undefined;
    if (!symphony) return;
    const owned = (): Composition[] => byOwner(symphony.metadata.uid) as Composition[];
    await (isDeleting(symphony) ? finalize : reconcile)({ runtime, symphonies, compositions, symphony, owned });
  });
  symphonies.onChange((_, after) => after && queue.add(objectKey(after)));
  compositions.onChange((before, after) => {
    for (const composition of [before ?? [], after ?? []].flat()) {
      for (const { name } of ownersOf(composition)) queue.addAfter(`${composition.metadata.namespace}/${name}`, PAUSE);
    }
  });
}

interface SymphonyMember {
  readonly name: string;
  readonly variation: Variation;
  readonly spec: Composition['spec'];
  /** Why the variation is invalid. Its Composition is then neither created nor updated. */
  readonly fault?: string;
}

interface SymphonyContext {
  readonly runtime: Runtime;
  readonly symphonies: Informer;
  readonly compositions: Informer;
  readonly symphony: Symphony;
  readonly owned: () => Composition[];
}

async function reconcile(context: SymphonyContext): Promise<void> {
  const { runtime, symphonies, compositions, symphony, owned } = context;
  await editMetadata(runtime, symphonies, symphony, (metadata) => withFinalizer(metadata, FINALIZER));
  const members = membersOf(symphony);
  const valid = members.filter(({ fault }) => !fault);
  const find = ({ name }: SymphonyMember): Composition | undefined => owned().find((c) => c.metadata.name === name);
  if (symphony.status && shardLabelsOf(runtime.shard) && !valid.every(find)) await gatherOwned(context);

  // Removals come first, so that an annotation that moves never has two owners.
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
  const unwanted = owned().filter(({ metadata }) => !members.some(({ name }) => name === metadata.name));
  await Promise.all([
    ...valid.map((member) => attempt(createOrUpdate(context, member, find(member)))),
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

async function createOrUpdate(context: SymphonyContext, member: SymphonyMember, present?: Composition): Promise<void> {
  const { runtime, compositions, symphony } = context;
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

/** Lists the Symphony's Compositions, and moves into this shard those that are in another. */
async function gatherOwned({ runtime, compositions, symphony }: SymphonyContext): Promise<LiveObject[]> {
  const { cluster, shard } = runtime;
  const { items } = await cluster.list({ type: COMPOSITIONS, namespace: symphony.metadata.namespace });
  const owned = items.filter((each) => ownersOf(each).some(({ uid }) => uid === symphony.metadata.uid));
  for (const composition of owned.filter((each) => !isInShard(each, shard))) {
    compositions.wrote(
      await cluster.patch(addressOf(COMPOSITIONS, composition), { metadata: { labels: shard.labels } }),
    );
  }
  return owned;
}

async function remove({ runtime, compositions }: SymphonyContext, composition: LiveObject): Promise<void> {
  if (isDeleting(composition)) return;
  const { uid } = composition.metadata;
  const lingering = await runtime.cluster.delete(addressOf(COMPOSITIONS, composition), { uid });
  if (lingering) compositions.wrote(lingering);
}

/** Deletes a deleted Symphony's Compositions, and orphans their objects. */
async function finalize(context: SymphonyContext): Promise<void> {
  const { runtime, symphonies, compositions, symphony } = context;
  // With `--cascade=orphan` the Compositions stay too, once the garbage collector has removed their owner references.
  if (symphony.metadata.finalizers?.includes('orphan')) return;
  const owned = await gatherOwned(context);
  for (const composition of owned) {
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
  const [member, behind] = required.find(([, each]) => !isReadyAt(each?.metadata.generation, each?.status)) ?? [];
  const { status = 'PendingSynthesis', error } = behind?.status?.simplified ?? {};
  const waiting = `${member?.name} is ${status === 'Ready' ? 'being changed' : status}${error ? `: ${error}` : ''}`;
  const ready =
    faults.length > 0
      ? condition('Ready', false, 'InvalidVariation', faults.slice(0, 5).join('; '))
      : condition('Ready', !member, member ? 'NotReady' : 'Ready', member && waiting);
  return {
    observedGeneration: symphony.metadata.generation,
    ...{ synthesized: timeOf('synthesized'), reconciled: timeOf('reconciled'), ready: timeOf('ready') },
    conditions: withTransitionTimes(symphony, [ready], now),
  };
}

function ownersOf({ metadata }: LiveObject): { name: string; uid: string }[] {
  return metadata.ownerReferences?.filter(({ kind }) => kind === SYMPHONIES.kind) ?? [];
}

/** The name is deterministic, so neither a lagging cache nor a change of leader can create a duplicate. */
function nameOf({ metadata }: Symphony, synthesizer: string): string {
  const suffix = digestOf(`${metadata.name}/${synthesizer}`).slice(0, 8);
  return `${synthesizer.slice(0, 200).replace(/[.-]+$/, '')}-${suffix}`;
}

function membersOf(symphony: Symphony): SymphonyMember[] {
  const { variations = [], ...shared } = symphony.spec;
  const faults = faultsOf(variations);
  return variations.map((variation, index) => {
    const dependsOn = variation.dependsOn?.map(({ synthesizer }) => ({ name: nameOf(symphony, synthesizer) }));
    const spec = {
      ...shared,
      synthesizer: variation.synthesizer,
      bindings: overlaid(shared.bindings, variation.bindings, ({ key }) => key),
      synthesisEnv: overlaid(shared.synthesisEnv, variation.synthesisEnv, ({ name }) => name),
      dependsOn,
    };
    return { name: nameOf(symphony, variation.synthesizer.name), variation, spec, fault: faults[index] };
  });
}

function merged(present: StringMap | undefined, wanted: StringMap | undefined): Record<string, string> {
  return Object.fromEntries(Object.entries({ ...present, ...wanted }).filter(([key]) => wanted?.[key] !== ''));
}

function overlaid<T>(shared: T[] = [], own: T[] = [], keyOf: (item: T) => string): T[] | undefined {
  const all = [...new Map([...shared, ...own].map((item) => [keyOf(item), item])).values()];
  return all.length > 0 ? all : undefined;
}

/** Why each variation is invalid, if it is. */
function faultsOf(variations: readonly Variation[]): (string | undefined)[] {
  const names = variations.map(({ synthesizer }) => synthesizer.name);
  const needsOf = ({ dependsOn = [] }: Variation): string[] => dependsOn.map(({ synthesizer }) => synthesizer);
  const edges = new Map(variations.toReversed().map((each) => [each.synthesizer.name, needsOf(each)]));
  // A name with no variation waits for ever, as one that waits for itself does.
  const dependenciesOf = (name: string): string[] => edges.get(name) ?? [name];
  const dependentsOf = (cause: string): string[] =>
    [...edges].flatMap(([name, needs]) => (needs.includes(cause) ? name : []));
  const blocked = reachableFrom(findCycles(names, dependenciesOf).flat(), dependentsOf);
  return variations.map((variation, index) => {
    const { name } = variation.synthesizer;
    const unknown = needsOf(variation).find((other) => !edges.has(other));
    if (names.indexOf(name) < index) return `${name} has more than one variation`;
    if (unknown) return `${name} depends on ${unknown}, which has no variation`;
    return blocked.has(name) ? `${name} depends on a cycle, or on a variation that is at fault` : undefined;
  });
}
