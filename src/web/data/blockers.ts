import type { Diagnosis } from '../../diagnose/diagnose.ts';
import type { Holdup } from '../../engine/explain-unfinished.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { linkOf, type Link } from '../../prove/describe-waits.ts';
import { commandOf } from '../../report/diagnosis.ts';
import { traced } from './chain-arrows.ts';
import type { Story } from './page-data.ts';
import type { Drawing } from './phase-view.ts';

export interface Trouble {
  readonly picture?: string;
  readonly cardOf: (object: KubeObject) => number | undefined;
  readonly hasFailed: boolean;
  /** What makes a printed command reach the cluster that was read. */
  readonly kubectlFlags: readonly string[];
}

export function holdupStory(holdup: Holdup, { picture }: Drawing, trouble: Omit<Trouble, 'picture'>): Story {
  const { object, reason, chain, diagnosis } = holdup;
  const message = `${nameOf(object)}: ${reason}`;
  const own = linkOf({ step: 'ready', object }, { text: message }, { kind: 'need', because: '', imposedBy: '' });
  return stuckStory(message, [...chain, own], diagnosis, { ...trouble, picture: picture.id });
}

/** The waits that lead to an object, and then what the cluster says of it. */
export function stuckStory(
  message: string,
  waits: readonly Link[],
  diagnosis: Diagnosis | undefined,
  { picture, cardOf, hasFailed, kubectlFlags }: Trouble,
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
