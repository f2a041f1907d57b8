import { lineBreaksIn } from '../../yaml/field-lines.ts';

const MOST_COMPARISONS = 4_000_000;
/** What Helm puts before a document. */
const HEADER = /^(?:---\n|# Source: .*\n|\n){0,4}/;

interface Line {
  readonly text: string;
  /** What comes before its first action, if it has one. */
  readonly start?: string;
}

interface Alignment {
  readonly score: number;
  /** For each rendered line, the index of the template's line that made it. */
  readonly sources: readonly (number | undefined)[];
}

/**
 * For each line of a rendered document, the line of the template that most likely made it; both count from 1.
 * Helm keeps no record of that, so the two texts are aligned as a diff aligns them.
 */
export function templateLines(rendered: string, template: string): (line: number) => number {
  return literalLines(rendered, template) ?? alignedLines(rendered, template);
}

/** A document with no action, such as a CRD in a file of many, is found as it is. */
function literalLines(rendered: string, template: string): ((line: number) => number) | undefined {
  const [header] = HEADER.exec(rendered)!;
  const body = rendered.slice(header.length).trimEnd();
  const start = `\n${template}\n`.indexOf(`\n${body}\n`);
  if (start < 0) return undefined;
  const [first, skipped, last] = [lineBreaksIn(template, start) + 1, lineBreaksIn(header), lineBreaksIn(body)];
  return (line) => first + Math.min(Math.max(line - 1 - skipped, 0), last);
}

function alignedLines(rendered: string, template: string): (line: number) => number {
  const output = rendered.split('\n').map((text) => text.trimEnd());
  const lines = template.split('\n').map(toLine);
  const cuts = [0, ...lines.flatMap(({ text }, index) => (text.startsWith('---') ? index + 1 : [])), lines.length];
  let best: Alignment = { score: 0, sources: [] };
  let offset = 0;
  for (let i = 1; i < cuts.length; i++) {
    const alignment = align(output, lines.slice(cuts[i - 1], cuts[i]));
    if (alignment.score > best.score) [best, offset] = [alignment, cuts[i - 1]!];
  }
  return (line) => {
    const own = best.sources[line - 1];
    if (own !== undefined) return offset + own + 1;
    // It came out of an action, such as `include`: the first that follows the last line with a source.
    const before = best.sources.slice(0, line).findLast((source) => source !== undefined) ?? -1;
    return offset + before + (before < 0 || lines[offset + before + 1]?.start === '' ? 2 : 1);
  };
}

function toLine(raw: string): Line {
  const text = raw.trimEnd();
  const action = text.indexOf('{{');
  return action < 0 ? { text } : { text, start: text.slice(0, action).trimEnd() };
}

function likeness(rendered: string, { text, start }: Line): number {
  if (start === undefined) return text !== '' && text === rendered ? 3 : 0;
  return start !== '' && rendered.startsWith(start) ? 2 : 0;
}

function align(output: readonly string[], lines: readonly Line[]): Alignment {
  if (output.length * lines.length > MOST_COMPARISONS) return alignGreedily(output, lines);
  const width = lines.length + 1;
  const scores = new Uint32Array((output.length + 1) * width);
  const at = (i: number, j: number): number => scores[i * width + j]!;
  for (let i = output.length - 1; i >= 0; i--) {
    for (let j = lines.length - 1; j >= 0; j--) {
      scores[i * width + j] = Math.max(at(i + 1, j), at(i, j + 1), at(i + 1, j + 1) + likeness(output[i]!, lines[j]!));
    }
  }
  const sources: (number | undefined)[] = [];
  for (let i = 0, j = 0; i < output.length && j < lines.length;) {
    const gain = likeness(output[i]!, lines[j]!);
    if (gain > 0 && at(i, j) === at(i + 1, j + 1) + gain) sources[i++] = j++;
    else if (at(i, j) === at(i, j + 1)) j++;
    else i++;
  }
  return { score: at(0, 0), sources };
}

/** For CRDs, which are long and mostly literal. */
function alignGreedily(output: readonly string[], lines: readonly Line[]): Alignment {
  let [next, score] = [0, 0];
  const sources = output.map((rendered) => {
    const step = lines.slice(next, next + 50).findIndex((line) => likeness(rendered, line) > 0);
    if (step < 0) return undefined;
    score += likeness(rendered, lines[next + step]!);
    return (next += step + 1) - 1;
  });
  return { score, sources };
}
