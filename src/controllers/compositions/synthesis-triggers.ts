import { isLater } from '../../cluster/informer.ts';
import {
  FORCE_RESYNTHESIS,
  IGNORE_SIDE_EFFECTS,
  type Composition,
  type InputRevision,
  type SourceVersion,
  type Synthesis,
  type Synthesizer,
  type Trigger,
} from '../api/types.ts';
import type { BoundRef } from '../context/inputs.ts';

const FIRST_RETRY = 2000;
const LONGEST_RETRY = 120_000;

interface TriggerSources {
  readonly composition: Composition;
  readonly synthesizer?: Synthesizer;
  /** The synthesis in flight, or else the current one. */
  readonly latest?: Synthesis;
  readonly isRunning: boolean;
  readonly refs: readonly BoundRef[];
  readonly inputs: readonly InputRevision[];
  readonly sourceHead?: SourceVersion;
  readonly isLedgerLost: boolean;
}

/** The most pressing reason to synthesize. A retry is due only at `retryTime`. */
export function triggerOf(sources: TriggerSources): Trigger | undefined {
  const { composition, synthesizer, latest, isRunning, sourceHead, isLedgerLost } = sources;
  const { annotations = {}, generation } = composition.metadata;
  if (!latest) return 'First';
  if (annotations[FORCE_RESYNTHESIS] === latest.uuid) return 'Forced';
  if (latest.observedCompositionGeneration !== generation) return 'CompositionChanged';

  const allowsSideEffects = annotations[IGNORE_SIDE_EFFECTS] !== 'true';
  const changed = changedInputs(sources, latest, allowsSideEffects);
  if (changed.some(({ ref }) => !ref.defer)) return 'InputChanged';
  if (isRunning) return undefined;
  // A failed fetch has no commit to compare with, and would otherwise be retried without backoff.
  const hasMoved = (field: keyof SourceVersion): boolean =>
    allowsSideEffects && !!sourceHead?.[field] && !!latest[field] && sourceHead[field] !== latest[field];
  if (hasMoved('commit')) return 'NewCommit';
  if (hasMoved('chartVersion')) return 'NewChartVersion';
  if (allowsSideEffects && synthesizer && !usesSynthesizer(latest, synthesizer)) return 'SynthesizerChanged';
  if (latest.revision === undefined) return 'Retry';
  if (allowsSideEffects && isLedgerLost) return 'LedgerLost';
  return changed.length > 0 ? 'DeferredInputChanged' : undefined;
}

export function usesSynthesizer(synthesis: Synthesis, { metadata }: Synthesizer): boolean {
  return synthesis.synthesizerUID === metadata.uid && synthesis.observedSynthesizerGeneration === metadata.generation;
}

/** When to retry a failed synthesis. One that an earlier leader left unfinished is due at once. */
export function retryTime({ canceled, attempts }: Synthesis): number {
  return canceled ? Date.parse(canceled) + Math.min(FIRST_RETRY * 2 ** (attempts - 1), LONGEST_RETRY) : 0;
}

function changedInputs(
  { refs, inputs, synthesizer }: TriggerSources,
  latest: Synthesis,
  allowsSideEffects: boolean,
): BoundRef[] {
  return refs.filter(({ ref, source }) => {
    const [before, now] = [latest.inputRevisions ?? [], inputs].map((all) => all.find(({ key }) => key === ref.key));
    const either = now ?? before;
    if (!either || (either.ignoreSideEffects ?? !allowsSideEffects)) return false;
    // A ref that a new Synthesizer adds or rebinds must not let the Composition skip the rollout.
    if (before ? before.source !== source : synthesizer && !usesSynthesizer(latest, synthesizer)) return false;
    if (!before || !now) return true;
    if (before.revision !== undefined && now.revision !== undefined) return now.revision > before.revision;
    return isLater(now.resourceVersion, before.resourceVersion);
  });
}
