import { textAt } from '../../model/json.ts';
import type { PodTrouble } from '../../readiness/pods.ts';

/** No retry can mend these. */
const HOPELESS = ['InvalidImageName', 'ErrImageNeverPull'];
const PULLING = ['ErrImagePull', 'ImagePullBackOff'];
const NO_SUCH_IMAGE = /not ?found|manifest unknown|no match for platform/i;
/** The kubelet's second attempt comes after ten seconds. */
const PULL_PATIENCE = 20_000;
const BRIEF_PATIENCE = 3000;
const FEWEST_RESTARTS = 3;
/** By then the kubelet has paused for some five minutes in all. */
const MOST_RESTARTS = 6;
/** Longer than the kubelet ever pauses. */
const LONGEST_BACKOFF = 360_000;

export type Ailment = 'pull' | 'crash';

export function ailmentOf(trouble: PodTrouble | undefined): Ailment | undefined {
  if (!trouble) return undefined;
  if ([...HOPELESS, ...PULLING].includes(trouble.reason)) return 'pull';
  return trouble.reason === 'CrashLoopBackOff' ? 'crash' : undefined;
}

export interface Circumstances {
  readonly now: number;
  /** When the ailment was first seen. */
  readonly since: number;
  /** When the run last brought something up that the pod may have been missing. */
  readonly lastProgress: number;
  /** Something else, which the pod may be missing, is still on its way. */
  readonly othersAreComing: boolean;
}

/** Whether waiting longer is of no use. Many programs crash until their database is up, and that is no failure. */
export function persists(trouble: PodTrouble, { now, since, lastProgress, othersAreComing }: Circumstances): boolean {
  if (ailmentOf(trouble) === 'pull') {
    const isFinal = HOPELESS.includes(trouble.reason) || NO_SUCH_IMAGE.test(trouble.message);
    return now - since >= (isFinal ? BRIEF_PATIENCE : PULL_PATIENCE);
  }
  if (now - since < BRIEF_PATIENCE || trouble.restarts < (othersAreComing ? MOST_RESTARTS : FEWEST_RESTARTS))
    return false;
  // The status has whole seconds.
  const crashed = Date.parse(textAt(trouble.lastExit, 'finishedAt') ?? '') + 1000;
  const isOwedAnotherTry = crashed < lastProgress && now - crashed < LONGEST_BACKOFF;
  return !isOwedAnotherTry;
}
