import { constructFromEvents, EVENT_ID, parseEvents, YAMLException, type Event, type Schema } from 'js-yaml';
import { dropUnknownTags, KUBECTL_SCHEMA } from '../../kube/yaml-scalars.ts';
import type { Json, Path } from '../../model/json.ts';
import type { Origin } from '../../model/object.ts';
import { attempt, messageOf, problemAt } from '../../model/problem.ts';
import { readText } from '../files/files.ts';
import { remembered } from '../memo/remembered.ts';
import { LoadMessages } from '../result/result.ts';
import { aliasLimit, AliasLimitError, type AliasLimit } from './alias-limit.ts';
import { lineBreaksIn, offsetOf } from './field-lines.ts';

const DEEPEST_NESTING = 200;
const MOST_LINES_REINDENTED = 500;

/** kubectl splits a stream at `---`, and between two JSON values. */
const YAML_BOUNDARY = /^(?=\uFEFF?---(?:\s|$))/m;
/** Two braces begin a Go template. */
const JSON_START = /^\uFEFF?\{(?!\{)/;
const JSON_BOUNDARY = /(?<=\}\r?\n)(?=\{)/;

class TwoObjectsError extends YAMLException {}

type Aliases = Pick<AliasLimit, 'charge'>;

export interface Document {
  readonly value: Json;
  readonly origin: Origin;
  /** The chart file that the `# Source:` comment of `helm template` names. */
  readonly template?: string;
  readonly lineOf: (path: Path) => number;
}

/** Splits a text where kubectl does. The parts, joined, are the text. */
export function writtenDocuments(text: string): string[] {
  return text.split(YAML_BOUNDARY).flatMap((part) => (JSON_START.test(part) ? part.split(JSON_BOUNDARY) : part));
}

/**
 * Parses each document separately, so that an invalid one hides no other. Empty ones are dropped. With `lenient`, an
 * unknown tag is dropped with a warning.
 */
export function parseDocuments(
  text: string,
  file: string,
  messages = new LoadMessages(),
  lenient = false,
  schema: Schema = KUBECTL_SCHEMA,
): Document[] {
  return parseEach(text, file, messages, (part, start, aliases) =>
    parseDocument(part, start, messages, { aliases, lenient, schema }),
  );
}

/** As `parseDocuments`, for a caller that changes no value: within one check, equal documents are parsed once. */
export function parseSharedDocuments(
  text: string,
  file: string,
  messages = new LoadMessages(),
  lenient = false,
): Document[] {
  return parseEach(text, file, messages, (part, start, aliases) => {
    const shared = parseFlawless(part);
    if (!shared) return parseDocument(part, start, messages, { aliases, lenient, schema: KUBECTL_SCHEMA });
    const { document, charges } = shared;
    for (const charge of charges) aliases.charge(...charge);
    if (!document) return undefined;
    const { value, template, origin, lineOf } = document;
    const line = start.line + origin.line;
    return { value, origin: { file, line }, template, lineOf: (path) => start.line + lineOf(path) };
  });
}

/** Lines count from 0, and `charges` is what its aliases cost at each use. Returns null if it gives any message. */
const parseFlawless = remembered((text) => {
  const messages = new LoadMessages();
  const charges: Parameters<AliasLimit['charge']>[] = [];
  const aliases: Aliases = { charge: (...charge) => void charges.push(charge) };
  const options = { aliases, lenient: false, schema: KUBECTL_SCHEMA };
  const parsed = attempt(() => ({ document: parseDocument(text, { file: '', line: 0 }, messages, options), charges }));
  return parsed && messages.assumed.length === 0 ? parsed : null;
});

const partsOf = remembered((text) => {
  let nextLine = 1;
  // Files that were joined with `cat` keep their byte-order marks.
  return writtenDocuments(text.replace(/^\uFEFF/gm, '')).map((part) => {
    const firstLine = nextLine;
    nextLine += lineBreaksIn(part);
    return { part, firstLine };
  });
});

function parseEach(
  text: string,
  file: string,
  messages: LoadMessages,
  parse: (part: string, start: Origin, aliases: Aliases) => Document | undefined,
): Document[] {
  const documents: Document[] = [];
  const aliases = aliasLimit();
  for (const { part, firstLine } of partsOf(text)) {
    try {
      const document = parse(part, { file, line: firstLine }, aliases);
      if (document) documents.push(document);
    } catch (error) {
      if (error instanceof AliasLimitError) {
        messages.problems.push(problemAt({ file, line: firstLine }, `bad YAML: ${error.message}`));
        // Later documents would repeat the error.
        break;
      }
      const line = (error instanceof YAMLException && error.mark?.line) || 0;
      const fault = pasteError(part, line) ?? { line, reason: explainYamlError(error, part) };
      messages.problems.push(problemAt({ file, line: firstLine + fault.line }, `bad YAML: ${fault.reason}`));
    }
  }
  return documents;
}

/** Finds a code fence or a no-break space, left by copy and paste, on the line of the error or the one before. */
function pasteError(text: string, errorLine: number): { line: number; reason: string } | undefined {
  const lines = text.split('\n', errorLine + 1);
  for (const line of [errorLine, errorLine - 1]) {
    const written = lines[line] ?? '';
    if (written.startsWith('```')) return { line, reason: 'a Markdown code fence; remove it' };
    if (/(^|:) *\u00A0/.test(written)) return { line, reason: 'a no-break space stands where YAML needs a plain one' };
  }
  return undefined;
}

/** Parses one YAML value. Returns `undefined` if the text is invalid, and null if it is empty. */
export function parseValue(text: string, parse: typeof parseSharedDocuments = parseDocuments): Json | undefined {
  const messages = new LoadMessages();
  const [document] = parse(text, '', messages);
  return messages.problems.length > 0 ? undefined : (document?.value ?? null);
}

/** As `parseValue`, for a caller that does not change the value. */
export function parseSharedValue(text: string): Json | undefined {
  return parseValue(text, parseSharedDocuments);
}

/** As `parseValue`, for a file. One that cannot be read counts as invalid. */
export function readValue(path: string): Json | undefined {
  const text = readText(path);
  return text === undefined ? undefined : parseValue(text);
}

function parseDocument(
  text: string,
  start: Origin,
  messages: LoadMessages,
  { aliases, lenient, schema }: { aliases: Aliases; lenient: boolean; schema: Schema },
): Document | undefined {
  if (!/^[ \t]*[^\s#%]/m.test(text)) return undefined;
  const { source, events } = parseLeniently(text);
  for (const offset of lenient ? dropUnknownTags(source, events) : []) {
    const message = 'a value starts with !, so YAML takes its first word for a tag and drops it; put it in quotes';
    const origin = { file: start.file, line: start.line + lineBreaksIn(source, offset) };
    messages.warnings.push({ code: 'unknown-tag', message, origin });
  }
  const [value = null, ...others] = construct(source, events, start, messages, schema);
  if (others.some((other) => other !== null)) throw new Error('a document follows "..." with no "---" before it');
  if (value === null) return undefined;
  if (events.some((event) => event.type === EVENT_ID.ALIAS)) {
    aliases.charge(value, { values: events.length, characters: source.length }, DEEPEST_NESTING);
  }
  return {
    value,
    origin: { file: start.file, line: start.line + lineBreaksIn(source, offsetOf(source, events, [])) },
    template: /^# Source: (\S+)/m.exec(source.slice(0, 400))?.[1],
    lineOf: lineFinder(source, start.line),
  };
}

/** Parser events take many times the memory of their text, so the text is parsed again when a line is asked for. */
function lineFinder(source: string, firstLine: number): Document['lineOf'] {
  let events: Event[] | undefined;
  return (path) => {
    events ??= parseEvents(source, { maxDepth: DEEPEST_NESTING });
    return firstLine + lineBreaksIn(source, offsetOf(source, events, path));
  };
}

/** kubectl lets the lines of a bracketed list or a quoted text start in any column, and the YAML standard does not. */
function parseLeniently(text: string): { source: string; events: Event[] } {
  let firstError: unknown;
  for (let source = text, attempt = 0; ; attempt++) {
    try {
      return { source, events: parseEvents(source, { maxDepth: DEEPEST_NESTING }) };
    } catch (error) {
      firstError ??= error;
      const mark = error instanceof YAMLException && error.reason === 'deficient indentation' ? error.mark : undefined;
      if (!mark || mark.position >= source.length || attempt === MOST_LINES_REINDENTED) throw firstError;
      const lineStart = mark.position - mark.column;
      source = source.slice(0, lineStart) + ' '.repeat(40) + source.slice(lineStart);
    }
  }
}

function construct(source: string, events: Event[], start: Origin, messages: LoadMessages, schema: Schema): Json[] {
  const options = { source, schema, maxAliases: 100_000 };
  try {
    return constructFromEvents(events, options) as Json[];
  } catch (error) {
    if (!(error instanceof YAMLException) || !error.reason.startsWith('duplicated mapping key')) throw error;
    // kubectl would keep the second object alone, and the first would then be pruned.
    if ([/^kind:/gm, /^metadata:/gm].every((key) => (source.match(key)?.length ?? 0) > 1)) {
      throw new TwoObjectsError('two objects share one document; put "---" between them', error.mark);
    }
    const origin = { file: start.file, line: start.line + (error.mark?.line ?? 0) };
    messages.assumed.push({ code: 'duplicate-key', message: 'A key is given twice; the last one counts.', origin });
    return constructFromEvents(events, { ...options, json: true }) as Json[];
  }
}

function explainYamlError(error: unknown, text: string): string {
  if (/^(<{7}|>{7}) /m.test(text)) return 'it holds the markers of a merge conflict';
  // Only the reason is used, since the full message quotes the text, which may be a Secret's.
  const reason = error instanceof YAMLException ? error.reason : messageOf(error);
  // The parser's errors have no codes, so they are told apart by their words.
  if (error instanceof YAMLException && !(error instanceof TwoObjectsError)) {
    // An unquoted password that starts with * or ! is read as an alias or a tag, which the reason would name.
    if (/\balias\b/.test(reason)) return 'unknown alias; quote a value that starts with *';
    if (/\btag\b/.test(reason))
      return 'unknown tag, or a value that does not fit its tag; quote a value that starts with !';
    if (reason === 'deficient indentation') return 'a quote or a bracket above is not closed';
  }
  return text.includes('{{')
    ? `${reason} (is it a template that has not been rendered? For a chart, give its folder)`
    : reason;
}
