import type { Diagnosis } from '../../diagnose/diagnose.ts';
import type { Holdup } from '../../engine/explain-unfinished.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { linkOf, type Link } from '../../prove/describe-waits.ts';
import { kubectlCommand } from '../../report/diagnosis.ts';
import { chainOnCards } from './chain-arrows.ts';
import type { PageFinding } from './page-data.ts';
import type { PhaseViewBuilder } from './phase-view.ts';

interface BlockerContext {
  readonly picture?: string;
  readonly cardOf: (object: KubeObject) => number | undefined;
  readonly hasFailed: boolean;
  /** Flags that point a printed kubectl command at the cluster that was read. */
  readonly kubectlFlags: readonly string[];
}

export function blockerFinding(
  blocker: Holdup,
  { picture }: PhaseViewBuilder,
  context: Omit<BlockerContext, 'picture'>,
): PageFinding {
  const { object, reason, chain, diagnosis } = blocker;
  const message = `${nameOf(object)}: ${reason}`;
  const own = linkOf({ step: 'ready', object }, { text: message }, { kind: 'need', because: '', imposedBy: '' });
  return stuckFinding(message, [...chain, own], diagnosis, { ...context, picture: picture.id });
}

/** Explains a stuck object: the waits that lead to it, and then its diagnosis. */
export function stuckFinding(
  message: string,
  waits: readonly Link[],
  diagnosis: Diagnosis | undefined,
  { picture, cardOf, hasFailed, kubectlFlags }: BlockerContext,
): PageFinding {
  const { chain: trail = [], loopsTo, others = [], repairs = [], unseen = [] } = diagnosis?.stuck ? diagnosis : {};
  const loop = trail.slice(loopsTo ?? trail.length).map(({ text }) => text);
  const chain = [...waits, ...trail];
  return {
    kind: hasFailed ? 'failed' : 'waiting',
    tone: hasFailed ? 'bad' : 'warn',
    message,
    tags: [],
    picture,
    ...chainOnCards({ chain, isLoop: false }, cardOf),
    rootCause: loop.length > 0 ? `These wait for each other: ${loop.join('; ')}` : (chain.at(-1)?.text ?? message),
    remarks: [
      ...others.flatMap((other) => other.chain.slice(-1).map(({ text }) => `also: ${text}`)),
      ...unseen.map((gap) => `could not see: ${gap.message}`),
    ],
    repairs: repairs.map(({ kubectl, ...repair }) => ({
      ...repair,
      command: kubectl && kubectlCommand(kubectl, kubectlFlags),
    })),
  };
}
