import type { Diagnosis } from '../../diagnose/diagnose.ts';
import type { Holdup } from '../../engine/explain-unfinished.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { linkOf, type Link } from '../../prove/describe-waits.ts';
import { commandOf } from '../../report/diagnosis.ts';
import { traced } from './chain-arrows.ts';
import type { Story } from './page-data.ts';
import type { Drawing } from './phase-view.ts';

interface BlockerContext {
  readonly picture?: string;
  readonly cardOf: (object: KubeObject) => number | undefined;
  readonly hasFailed: boolean;
  /** Flags that point a printed kubectl command at the cluster that was read. */
  readonly kubectlFlags: readonly string[];
}

export function holdupStory(blocker: Holdup, { picture }: Drawing, context: Omit<BlockerContext, 'picture'>): Story {
  const { object, reason, chain, diagnosis } = blocker;
  const message = `${nameOf(object)}: ${reason}`;
  const own = linkOf({ step: 'ready', object }, { text: message }, { kind: 'need', because: '', imposedBy: '' });
  return stuckStory(message, [...chain, own], diagnosis, { ...context, picture: picture.id });
}

/** Explains a stuck object: the waits that lead to it, and then its diagnosis. */
export function stuckStory(
  message: string,
  waits: readonly Link[],
  diagnosis: Diagnosis | undefined,
  { picture, cardOf, hasFailed, kubectlFlags }: BlockerContext,
): Story {
  const { chain: trail = [], loopsTo, others = [], repairs = [], unseen = [] } = diagnosis?.stuck ? diagnosis : {};
  const loop = trail.slice(loopsTo ?? trail.length).map(({ text }) => text);
  const chain = [...waits, ...trail];
  return {
    kind: hasFailed ? 'failed' : 'waiting',
    tone: hasFailed ? 'bad' : 'warn',
    message,
    tags: [],
    picture,
    ...traced({ chain, isLoop: false }, cardOf),
    rootCause: loop.length > 0 ? `These wait for each other: ${loop.join('; ')}` : (chain.at(-1)?.text ?? message),
    remarks: [
      ...others.flatMap((other) => other.chain.slice(-1).map(({ text }) => `also: ${text}`)),
      ...unseen.map((gap) => `could not see: ${gap.message}`),
    ],
    repairs: repairs.map(({ kubectl, ...repair }) => ({
      ...repair,
      command: kubectl && commandOf(kubectl, kubectlFlags),
    })),
  };
}
