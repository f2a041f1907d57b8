// What a template may not do under `check`. helmfile itself switches off `exec`, `envExec` and the functions that read
// files. It leaves on those that ask secret stores and name servers, so a text that could call them is never given to it.
import { attempt } from '../../../model/problem.ts';
import { lineBreaksIn } from '../../yaml/field-lines.ts';

const LITERAL = /"(?:[^"\\\n]|\\.)*"|`[^`]*`/.source;
/** The tokens of an action that matter here. Comments and literals are tokens so that nothing is seen inside them. */
const TOKEN = new RegExp(`/\\*[^]*?\\*/|${LITERAL}|'(?:[^'\\\\\\n]|\\\\.)*'|\\}\\}|[.$]?[\\p{L}_][\\p{L}\\d_]*`, 'gu');
const ARGUMENT = new RegExp(`\\s+(?:(${LITERAL})|\\(\\s*(${LITERAL})\\s*\\))`, 'y');
const OUTWARD = new Set(['fetchSecretValue', 'expandSecretRefs', 'getHostByName']);
const OFF_IN_HELMFILE = new Set(['exec', 'envExec', 'readFile', 'readDir', 'readDirEntries']);
/** What follows one of these may never be evaluated. */
const MAY_SKIP = new Set(['if', 'with', 'range', 'define', 'block', 'and', 'or']);

interface Word {
  readonly name: string;
  readonly start: number;
  /** Its first argument, if that is a literal, and where that ends. */
  readonly argument?: string;
  readonly end: number;
}

function* wordsIn(text: string): Generator<Word> {
  for (let at = text.indexOf('{{'); at >= 0; at = text.indexOf('{{', at)) {
    for (at += 2; ;) {
      TOKEN.lastIndex = at;
      const token = TOKEN.exec(text);
      if (!token) return;
      at = ARGUMENT.lastIndex = TOKEN.lastIndex;
      if (token[0] === '}}') break;
      const [whole = '', bare, literal = bare] = ARGUMENT.exec(text) ?? [];
      const argument = literal?.startsWith('`') ? literal.slice(1, -1) : attempt(() => JSON.parse(literal!) as string);
      yield { name: token[0], start: token.index, argument, end: at + whole.length };
    }
  }
}

/** Replaces each `readFile "name"` by the file's text, where `read` gives one. The lines stay as they are. */
export function withFilesRead(text: string, read: (name: string) => string | undefined): string {
  const calls = [...wordsIn(text)].filter(({ name, argument }) => name === 'readFile' && argument !== undefined);
  return calls.reduceRight((edited, { start, end, argument }) => {
    const content = read(argument!);
    return content === undefined ? edited : edited.slice(0, start) + JSON.stringify(content) + edited.slice(end);
  }, text);
}

/**
 * Finds a call that may reach beyond the files. A `tpl` of a computed text counts, since that text could hold any. In a
 * text that `isRun`, so does a call that helmfile is sure to reach and refuse: each refusal would cost a run of its own.
 */
export function findSwitchedOff(text: string, isRun = false): { name: string; line: number } | undefined {
  let isReached = isRun;
  for (const { name, start, argument } of wordsIn(text)) {
    if (MAY_SKIP.has(name)) isReached = false;
    const inner =
      name !== 'tpl'
        ? undefined
        : argument === undefined
          ? 'tpl on a computed text'
          : findSwitchedOff(argument, isReached)?.name;
    if (inner || OUTWARD.has(name) || (isReached && OFF_IN_HELMFILE.has(name)))
      return { name: inner ?? name, line: lineBreaksIn(text, start) + 1 };
  }
  return undefined;
}
