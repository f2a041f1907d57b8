// Admits deferred syntheses: a Synthesizer's change in batches, and changes of deferred inputs one at a time.
import { objectKey } from '../../cluster/informer.ts';
import {
  condition,
  withTransitionTimes,
  writeStatus,
  type DesiredCondition,
} from '../../controller-runtime/object-writes.ts';
import type { Shard } from '../../controller-runtime/shard.ts';
import { compareText } from '../../model/collections.ts';
import { parseDuration } from '../../model/duration.ts';
import { digestOf } from '../../revision/digest.ts';
import { IGNORE_SIDE_EFFECTS, isDeleting, type Composition, type Synthesizer } from '../api/types.ts';
import type { CompositionState } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { firstError } from './status.ts';
import { usesSynthesizer } from './synthesis-triggers.ts';

/** The key for deferred inputs in the rollout queue, whose other keys are the names of Synthesizers. */
export const DEFERRED_INPUTS = '/inputs';
const DEFAULT_BATCH = '10%';

export function admitDeferredInput(context: CompositionContext): void {
  const states = [...context.states.values()];
  const waiting = states.filter(({ deferredTrigger }) => deferredTrigger === 'DeferredInputChanged');
  if (waiting.length === 0 || waiting.some(({ isAdmitted }) => isAdmitted)) return;
  const earlier = states.flatMap(({ inFlight, current, previous }) => [inFlight, current, previous]);
  const times = earlier.flatMap((each) => (each?.deferred && !each.inBatch ? each.initialized : []));
  if (!isCooldownOver(context, DEFERRED_INPUTS, times)) return;
  admit(context, waiting.sort((a, b) => compareText(a.latest!.initialized, b.latest!.initialized)).slice(0, 1));
}

/** Admits the next batch. All progress is read from the Compositions' statuses, so a new leader resumes the rollout. */
export async function rollOut(
  context: CompositionContext,
  synthesizer: Synthesizer,
  candidates: readonly Composition[],
  uses: (composition: Composition) => boolean,
): Promise<void> {
  const users = candidates.filter(uses).flatMap((composition) => context.states.get(objectKey(composition)) ?? []);
  const members = users.filter(({ composition, latest }) => {
    const ignores = composition.metadata.annotations?.[IGNORE_SIDE_EFFECTS] === 'true';
    return latest && !ignores && !composition.spec.suspend && !isDeleting(composition);
  });
  const isWaiting = ({ deferredTrigger, isAdmitted }: CompositionState): boolean =>
    deferredTrigger === 'SynthesizerChanged' && !isAdmitted;
  const isUnreadyCanary = ({ latest }: CompositionState): boolean => latest!.inBatch === true && !latest!.ready;
  const waiting = members.filter(isWaiting);
  const batch = members.filter((state) => (isUnreadyCanary(state) || state.isAdmitted) && !isWaiting(state));
  const updated = members.filter(({ latest }) => usesSynthesizer(latest!, synthesizer));

  // Compositions that an earlier change broke get the next one first, so that a series of bad changes spreads no
  // further.
  const broken = waiting.filter(isUnreadyCanary);
  const times = updated.flatMap(({ latest }) => (latest!.inBatch ? latest!.initialized : []));
  if (broken.length > 0) admit(context, broken);
  else if (batch.length === 0 && waiting.length > 0 && isCooldownOver(context, synthesizer.metadata.name, times)) {
    admit(context, shuffled(waiting, synthesizer).slice(0, batchSize(synthesizer, members.length)));
  }

  const { runtime, synthesizers } = context;
  const rolledOut = rolloutCondition(batch, members.length - updated.length);
  if (rolledOut.reason === 'Halted') runtime.events.record(synthesizer, 'Warning', 'RolloutHalted', rolledOut.message);
  if (!mayServeAllUsers(runtime.shard, users.length) || (await context.otherShards.use(synthesizer, uses))) return;
  await writeStatus(runtime, synthesizers, synthesizer, {
    observedGeneration: synthesizer.metadata.generation,
    compositions: members.length,
    updated: updated.length,
    conditions: withTransitionTimes(synthesizer, [rolledOut], runtime.clock.now()),
  });
}

/** Shards that each serve some of a Synthesizer's Compositions would overwrite each other's counts. */
function mayServeAllUsers({ namespaces, labels, filter }: Shard, own: number): boolean {
  return namespaces.length === 0 && !filter && (own > 0 || Object.keys(labels).length === 0);
}

function rolloutCondition(batch: readonly CompositionState[], behind: number): DesiredCondition {
  const type = 'RolledOut';
  const errorOf = ({ inFlight, progress }: CompositionState): string | undefined =>
    inFlight ? firstError(inFlight) : progress.error;
  const failing = batch.find(errorOf);
  if (failing) return condition(type, false, 'Halted', `${failing.key}: ${errorOf(failing)}`);
  if (batch.length + behind === 0) return condition(type, true, 'Complete');
  const message = batch[0] ? `waiting for ${batch[0].key} to be ready` : `${behind} have yet to take the change`;
  return condition(type, false, 'Progressing', message);
}

function batchSize({ spec }: Synthesizer, members: number): number {
  const size = spec.rollout?.batchSize ?? DEFAULT_BATCH;
  return typeof size === 'number' ? size : Math.ceil((members * parseInt(size)) / 100);
}

/** Shuffles differently for each change, so that the same Compositions do not always go first. */
function shuffled(states: readonly CompositionState[], { metadata }: Synthesizer): CompositionState[] {
  const placeOf = ({ composition }: CompositionState): string =>
    digestOf(`${metadata.uid}|${metadata.generation}|${composition.metadata.uid}`);
  const places = new Map(states.map((state) => [state, placeOf(state)]));
  return states.toSorted((a, b) => compareText(places.get(a)!, places.get(b)!));
}

function isCooldownOver(
  { runtime, settings, queues }: CompositionContext,
  key: string,
  starts: readonly string[],
): boolean {
  const last = starts.reduce((latest, time) => Math.max(latest, Date.parse(time)), 0);
  const left = last + parseDuration(settings.rolloutCooldown)! - runtime.clock.now();
  if (left > 0) queues.rollouts.addAfter(key, left);
  return left <= 0;
}

function admit({ queues }: CompositionContext, states: readonly CompositionState[]): void {
  for (const state of states) {
    state.isAdmitted = true;
    queues.decisions.add(state.key);
  }
}
