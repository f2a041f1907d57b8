// Says what holds up a run that has not finished.
import { stripVTControlCharacters } from 'node:util';
import type { CauseChain } from '../diagnose/trace-causes.ts';
import type { Holdup, RunExplanation } from '../engine/explain-unfinished.ts';
import type { LogTail } from '../engine/walk/run-events.ts';
import { fullNameOf, identityOf } from '../model/object.ts';
import { counted } from '../model/phrases.ts';
import { chainJson, chainLines, DEFAULT_WIDTH, placeOf } from './chain.ts';
import { diagnosisJson, repairLines, causeChainLines, unexaminedLines } from './diagnosis.ts';
import { messageLines, WHOLE, type Layout } from './layout.ts';
import { plain, quotedLines, type Colours } from './text-format.ts';

/** With `omitsRoot`, the caller prints the first holdup's root cause itself. */
export function explanationLines(
  { holdups, unexamined }: RunExplanation,
  colours: Colours,
  layout = WHOLE,
  omitsRoot = false,
): string[] {
  const detailed = holdups
    .filter(({ chain, diagnosis, log }, index) => index === 0 || chain.length > 0 || diagnosis || log)
    .slice(0, layout.explained);
  const others = holdups.filter((holdup) => !detailed.includes(holdup));
  const listed = others.slice(0, layout.listed).flatMap((holdup) => messageLines('  ', holdupSummary(holdup), layout));
  const unlisted = others.length - layout.listed;
  const also =
    layout.listed > 0
      ? ['Also:', ...listed, ...(unlisted > 0 ? [`  and ${unlisted} more`] : [])]
      : [`Also unfinished: ${counted(others.length, 'object')}.`];
  return [
    ...detailed.flatMap((holdup, index) => ['', ...holdupLines(holdup, colours, layout, omitsRoot && index === 0)]),
    ...(others.length > 0 ? ['', ...also] : []),
    ...unexaminedLines(unexamined),
  ];
}

export function holdupSummary({ object, reason }: Holdup): string {
  return `${fullNameOf(object)}: ${reason}`;
}

/** The waits from a holdup down to its root cause, if the diagnosis found any. */
export function causeChainOf({ diagnosis }: Holdup): CauseChain | undefined {
  return diagnosis?.stuck && diagnosis.chain.length > 0 ? diagnosis : undefined;
}

function holdupLines(holdup: Holdup, colours: Colours, layout: Layout, omitsRoot: boolean): string[] {
  const { object, reason, chain, diagnosis, log } = holdup;
  // That the end of the run waits for the object goes without saying.
  const isTelling = layout.showsContext && chain.some(({ event }, index) => index > 0 || event !== 'barrier');
  const repairs = repairLines(diagnosis?.stuck ? diagnosis.repairs : [], colours, [], layout);
  const own = messageLines('    • ', holdupSummary(holdup), layout, colours.bold);
  const place = placeOf(object.origin);
  const hasRoom = stripVTControlCharacters(own.at(-1)!).length + 2 + place.length <= layout.columns;
  own.push(hasRoom ? `${own.pop()}  ${colours.cyan(place)}` : `      ${colours.cyan(place)}`);

  const causes = layout.showsCauses ? causeChainOf(holdup) : undefined;
  const links = causes?.chain.map((link) => (link.because === reason ? { ...link, because: '' } : link)) ?? [];
  const inner = { ...layout, columns: layout.columns - 4 };
  return [
    ...(isTelling ? chainLines(chain, false, colours, Math.min(layout.columns, DEFAULT_WIDTH)) : []),
    ...own,
    ...causeChainLines({ ...causes, chain: links }, colours, inner, omitsRoot).map((line) => `    ${line}`),
    ...(log && layout.logLines > 0 ? ['', ...logLines(log, layout)] : []),
    ...(repairs.length > 0 ? ['', 'Repairs, the safest first:', ...repairs] : []),
  ];
}

export function logLines({ container, pod, lines }: LogTail, { logLines, columns, messageRows } = WHOLE): string[] {
  const longest = columns * messageRows;
  const quoted = quotedLines(lines.slice(-logLines).join('\n'), '  | ');
  return [
    plain(`The log of ${container} in pod ${pod} ends:`),
    ...quoted.map((line) => (line.length > longest ? `${line.slice(0, longest - 1)}…` : line)),
  ];
}

export function explanationJson({ holdups }: RunExplanation): unknown[] {
  return holdups.map(({ object, reason, severity, chain, diagnosis, log }) => ({
    object: identityOf(object),
    reason,
    severity,
    ...object.origin,
    chain: chainJson(chain),
    diagnosis: diagnosis && diagnosisJson(diagnosis),
    log,
  }));
}
