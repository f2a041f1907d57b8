import type { Repair } from '../diagnose/causes/repairs.ts';
import type { Diagnosis } from '../diagnose/diagnose.ts';
import type { CauseChain } from '../diagnose/trace-causes.ts';
import { isImposedByRule } from '../model/graph.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import type { Link } from '../prove/describe-waits.ts';
import { chainJson } from './chain.ts';
import { messageLines, WHOLE } from './layout.ts';
import { plain, type Colours } from './text-format.ts';

const HEADLINES: Readonly<Record<Diagnosis['state'], string>> = {
  ready: 'is not stuck',
  waiting: 'is not ready',
  failed: 'has failed',
  terminating: 'is terminating',
  missing: 'was not found',
  unverified: 'is unverified',
  unknown: 'is in an unknown state',
};

/** `kubectlFlags`, such as `--context`, make the printed commands reach the cluster that was read. */
export function diagnosisLines(diagnosis: Diagnosis, colours: Colours, kubectlFlags: readonly string[] = []): string[] {
  const { target, state, summary, chain, others, repairs, unseen } = diagnosis;
  const paint = state === 'ready' ? colours.green : state === 'unverified' ? colours.yellow : colours.red;
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length === 0 ? [] : ['', ...(title ? [colours.bold(title)] : []), ...lines];
  return [
    paint(plain(`${fullNameOf(target)} ${HEADLINES[state]}${state === 'missing' ? '' : `: ${summary}`}`)),
    ...section('', chain.length > 0 ? causeChainLines(diagnosis, colours) : []),
    ...others.flatMap((causes) => section('Also:', causeChainLines(causes, colours))),
    ...section('Repairs, the safest first:', repairLines(repairs, colours, kubectlFlags)),
    ...section(
      'Could not see:',
      unseen.map(({ message }) => `  ${plain(message)}`),
    ),
    ...unexaminedLines(diagnosis.unexamined),
  ];
}

export function unexaminedLines(count = 0): string[] {
  return count === 0 ? [] : ['', `${count} unready ${count === 1 ? 'object was' : 'objects were'} not examined.`];
}

/** Lists the links from the top down, and marks the root cause or draws the cycle. */
export function causeChainLines(
  { chain, loopsTo }: CauseChain,
  colours: Colours,
  layout = WHOLE,
  omitsRoot = false,
): string[] {
  return chain.flatMap((link, index) => {
    const isLast = index === chain.length - 1;
    const [lead, below] =
      loopsTo === undefined || index < loopsTo ? ['', ''] : index === loopsTo ? ['┌─▶ ', '│   '] : ['│   ', '│   '];
    const isRoot = isLast && loopsTo === undefined;
    if (isRoot && omitsRoot) return [];
    const detail = (isRoot || layout.showsContext) && detailOf(link);
    return [
      ...(isRoot
        ? messageLines('  ', `root cause: ${link.text}`, layout, colours.bold)
        : messageLines(`  ${lead}`, link.text, layout)),
      ...(detail ? messageLines(`  ${below}  `, detail, layout, colours.dim) : []),
      ...(isLast && loopsTo !== undefined ? [`  └── ${colours.bold('root cause: these wait for each other')}`] : []),
    ];
  });
}

/** A command stays on one line, so that it can be copied. */
export function repairLines(
  repairs: readonly Repair[],
  colours: Colours,
  kubectlFlags: readonly string[] = [],
  layout = WHOLE,
): string[] {
  // Advice that has lost its middle could mislead.
  const uncut = { ...layout, messageRows: Infinity };
  return repairs.slice(0, layout.repairs).flatMap(({ risk, text, kubectl, leaves }, index) => {
    const number = `  ${index + 1}. `;
    const indent = ' '.repeat(number.length);
    const tag = risk === 'safe' ? '' : `[${risk}] `;
    const [first, ...rest] = messageLines(number, tag + text, uncut);
    return [
      tag ? first!.replace(tag, colours.yellow(tag)) : first!,
      ...rest,
      ...(kubectl ? [`${indent}  ${colours.cyan(plain(kubectlCommand(kubectl, kubectlFlags)))}`] : []),
      ...(leaves ? messageLines(indent, `Leaves behind: ${leaves}`, uncut) : []),
    ];
  });
}

export function diagnosisJson(diagnosis: Diagnosis, kubectlFlags: readonly string[] = []): Record<string, unknown> {
  const { target, state, summary, stuck, others, repairs, unseen } = diagnosis;
  return {
    object: identityOf(target),
    state,
    summary,
    stuck,
    ...causeChainJson(diagnosis),
    others: others.map(causeChainJson),
    repairs: repairs.map(({ risk, text, kubectl, leaves }) => ({
      risk,
      text,
      command: kubectl && kubectlCommand(kubectl, kubectlFlags),
      leaves,
    })),
    unseen,
    unexamined: diagnosis.unexamined,
  };
}

function causeChainJson({ chain, loopsTo, severity }: CauseChain): Record<string, unknown> {
  return { chain: chainJson(chain), loopsTo, severity };
}

export function detailOf({ because, imposedBy, origin }: Link): string {
  const source = [isImposedByRule({ imposedBy }) && imposedBy, origin && `${origin.file}:${origin.line}`].filter(
    Boolean,
  );
  return plain(source.length > 0 ? `${because} (${source.join(', ')})` : because);
}

/** Quotes a kubectl command for a POSIX shell. Single quotes keep a JSON patch readable. */
export function kubectlCommand(kubectl: readonly string[], flags: readonly string[]): string {
  return ['kubectl', ...flags, ...kubectl]
    .map((word) => (/^\w[\w@%+=:,./-]*$|^-[\w=-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`))
    .join(' ');
}
