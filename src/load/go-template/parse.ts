import { InvalidSource, renderFailed, UnreadSource } from '../result/result.ts';

const DEEPEST_NESTING = 100;

export type Operand =
  | { readonly type: 'literal'; readonly value: string | number | boolean | null }
  | { readonly type: 'function'; readonly name: string }
  /** `.a.b`, `$x.a`, `function.a` or `(pipeline).a` */
  | { readonly type: 'fields'; readonly of: string | Pipeline; readonly names: readonly string[] };

export interface Pipeline {
  readonly variables: readonly string[];
  /** `=` rather than `:=` */
  readonly assigns: boolean;
  readonly commands: readonly (readonly Operand[])[];
}

export type Node =
  string | { readonly type: 'action'; readonly pipeline: Pipeline } | { readonly type: 'break' | 'continue' } | Block;

export interface Block {
  readonly type: 'if' | 'with' | 'range';
  readonly pipeline: Pipeline;
  readonly body: readonly Node[];
  readonly otherwise: readonly Node[];
}

export function badTemplate(why: string): InvalidSource {
  return renderFailed(`its template is wrong: ${why}`);
}

export function unsupported(what: string): UnreadSource {
  const way = 'commit the objects that it generates, or check them as files';
  return new UnreadSource('unsupported-template', `its template uses ${what}, which Tideway does not support; ${way}`);
}

export type Delimiters = readonly ['{{', '}}'] | readonly ['<<', '>>'];

/** Go's text/template, without named templates. */
export function parseTemplate(source: string, delimiters: Delimiters): Node[] {
  const pieces = piecesOf(source, delimiters).reverse();
  const { nodes, closer } = parseList(pieces, 0);
  if (closer) throw badTemplate(`{{${closer.at(-1)}}} closes nothing`);
  return nodes;
}

/** Text, or the tokens of an action, last first. */
type Piece = string | string[];

const TOKEN =
  /\s+-(?:\}\}|>>)|\s*(\}\}|>>|"(?:[^"\\\n]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)'|:=|[=|(,]|\)(?:\.[\p{L}_][\p{L}\d_]*)*|[-+]?\.?\d[\w.]*|(?:\$[\p{L}\d_]*|(?=\.[\p{L}_]))(?:\.[\p{L}_][\p{L}\d_]*)*|\.|[\p{L}_][\p{L}\d_]*(?:\.[\p{L}_][\p{L}\d_]*)*)/uy;

function piecesOf(source: string, [opener, closer]: Delimiters): Piece[] {
  const pieces: Piece[] = [];
  for (let at = 0, trims = false; ;) {
    const open = source.indexOf(opener, at);
    const written = source.slice(at, open < 0 ? undefined : open);
    const text = trims ? written.trimStart() : written;
    if (open < 0) return [...pieces, text];
    const trimsBefore = /^-\s/.test(source.slice(open + 2, open + 4));
    pieces.push(trimsBefore ? text.trimEnd() : text);
    at = open + (trimsBefore ? 4 : 2);
    const isComment = source.startsWith('/*', at);
    if (isComment && (at = source.indexOf('*/', at + 2) + 2) < 2) throw badTemplate('a comment is not closed');
    const tokens: string[] = [];
    for (;;) {
      TOKEN.lastIndex = at;
      const match = TOKEN.exec(source);
      if (!match)
        throw badTemplate(
          source.includes(closer, at) ? 'an action holds a character that it cannot' : 'an action is not closed',
        );
      at = TOKEN.lastIndex;
      trims = match[1] === undefined;
      if (match[0].endsWith(closer)) break;
      tokens.push(match[0].trim());
    }
    if (!isComment) pieces.push(tokens.reverse());
  }
}

function parseList(pieces: Piece[], depth: number): { nodes: Node[]; closer?: string[] } {
  if (depth > DEEPEST_NESTING) throw badTemplate(`it is nested more than ${DEEPEST_NESTING} deep`);
  const nodes: Node[] = [];
  for (let piece = pieces.pop(); piece !== undefined; piece = pieces.pop()) {
    if (typeof piece === 'string') {
      nodes.push(piece);
      continue;
    }
    const word = piece.at(-1);
    if (word === 'end' || word === 'else') return { nodes, closer: piece };
    if (word === 'define' || word === 'template' || word === 'block') throw unsupported(`{{${word}}}`);
    if (word === 'break' || word === 'continue') nodes.push({ type: word });
    else if (word === 'if' || word === 'with' || word === 'range') nodes.push(parseBlock(piece, pieces, depth));
    else nodes.push({ type: 'action', pipeline: parseWhole(piece) });
  }
  return { nodes };
}

function parseBlock(tokens: string[], pieces: Piece[], depth: number): Block {
  const type = tokens.pop();
  if (type !== 'if' && type !== 'with' && type !== 'range')
    throw badTemplate('{{else}} is followed by neither if nor with');
  const pipeline = parseWhole(tokens);
  const { nodes: body, closer } = parseList(pieces, depth + 1);
  const word = closer?.pop();
  if (word === 'end') return { type, pipeline, body, otherwise: [] };
  if (closer?.length) return { type, pipeline, body, otherwise: [parseBlock(closer, pieces, depth + 1)] };
  const rest = parseList(pieces, depth + 1);
  if (rest.closer?.at(-1) !== 'end') throw badTemplate(`{{${type}}} has no {{end}}`);
  return { type, pipeline, body, otherwise: rest.nodes };
}

function parseWhole(tokens: string[]): Pipeline {
  const pipeline = parsePipeline(tokens, 0);
  if (tokens.length > 0) throw badTemplate('a bracket closes nothing');
  return pipeline;
}

function parsePipeline(tokens: string[], depth: number): Pipeline {
  if (depth > DEEPEST_NESTING) throw badTemplate(`it is nested more than ${DEEPEST_NESTING} deep`);
  const width = tokens.at(-2) === ',' ? 4 : 2;
  const declares = tokens.at(-1)?.startsWith('$') && [':=', '='].includes(tokens.at(-width) ?? '');
  const head = declares ? tokens.splice(-width).reverse() : [];
  const commands: Operand[][] = [[]];
  while (tokens.length > 0 && !tokens.at(-1)!.startsWith(')')) {
    const token = tokens.pop()!;
    if (token === '|') commands.push([]);
    else commands.at(-1)!.push(parseTerm(token, tokens, depth));
  }
  if (commands.some((command) => command.length === 0)) throw badTemplate('a value is missing');
  return { variables: head.filter((token) => token.startsWith('$')), assigns: head.at(-1) === '=', commands };
}

function parseTerm(token: string, tokens: string[], depth: number): Operand {
  if (token === '(') {
    const inner = parsePipeline(tokens, depth + 1);
    const close = tokens.pop();
    if (close === undefined) throw badTemplate('a bracket is not closed');
    return { type: 'fields', of: inner, names: close.split('.').slice(1) };
  }
  const value = literalOf(token);
  if (value !== undefined) return { type: 'literal', value };
  const [first = '', ...names] = token.split('.');
  if (/^[.$]/.test(token)) return { type: 'fields', of: first || '.', names: names.filter(Boolean) };
  if (!/^[\p{L}_]/u.test(token)) throw badTemplate(`${token} is out of place`);
  const call = { type: 'function', name: first } as const;
  return names.length === 0
    ? call
    : { type: 'fields', of: { variables: [], assigns: false, commands: [[call]] }, names };
}

const WORDS = new Map(Object.entries({ true: true, false: false, nil: null }));

function literalOf(token: string): string | number | boolean | null | undefined {
  if (token.startsWith('`')) return token.slice(1, -1);
  if (token.startsWith("'")) return token.codePointAt(token.length - 2);
  if (/^[-+]?\.?\d/.test(token)) return Number.isNaN(Number(token)) ? undefined : Number(token);
  if (!token.startsWith('"')) return WORDS.get(token);
  try {
    return JSON.parse(
      token.replaceAll('\t', '\\t').replace(/\\(?:x(..)|.)/g, (all, hex?: string) => (hex ? `\\u00${hex}` : all)),
    ) as string;
  } catch {
    throw badTemplate('a text has an escape that Go does not know');
  }
}
