import { cached } from '../../model/collections.ts';

/** A stretch of text that is generated whole or not at all. */
export interface Token {
  readonly kind: (typeof KINDS)[number];
  readonly text: string;
}

const PATTERNS = {
  pem: /-----BEGIN [A-Z ]{1,40}-----[A-Za-z0-9+/=\s\\]+-----END [A-Z ]{1,40}-----/,
  bcrypt: /\$2[abxy]\$\d\d\$[./A-Za-z0-9]{53}/,
  uuid: /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/,
  time: /\d\d:\d\d:\d\d(?:\.\d{1,9})?(?: [+-]\d{4} \w{1,6} m=\+[\d.]{1,20})?/,
};
const KINDS = ['pem', 'bcrypt', 'uuid', 'time'] as const;
const TOKEN = new RegExp(KINDS.map((kind) => `(${PATTERNS[kind].source})`).join('|'), 'g');
/** Random letters that are shorter would now and then decode to text. */
const BASE64 = /[A-Za-z0-9+/]{10,}={0,2}/g;
const PRINTABLE = /^[\t\n\r -~]+$/;
const DEEPEST_ENCODING = 3;

const [OPEN, CLOSE] = ['\u0100', '\u0101'];
const INNERMOST = /\u0100([^\u0100\u0101]*)\u0101/g;
const TOKEN_CHARACTER = /[\u0102-\ud7ff]/g;
const [FIRST_CODE, LAST_CODE] = [0x102, 0xd7ff];

/**
 * Rewrites Latin-1 text so that renders can be compared character by character. Each token becomes one character
 * above Latin-1, the same for equal tokens, and base64 that holds text is decoded between two such characters.
 */
export class TextCodec {
  readonly #tokens: Token[] = [];
  readonly #characters = new Map<string, string>();

  /** The renders of a field and its live text, compacted alike. Random letters that decode by chance stay as they are. */
  compactAll(renders: readonly string[], live: string): { renders: string[]; live: string } {
    const counts = renders.map((text) => this.compact(text).split(OPEN).length - 1);
    const depth = counts.every((count) => count > 0 && count === counts[0]) ? 0 : DEEPEST_ENCODING;
    return { renders: renders.map((text) => this.compact(text, depth)), live: this.compact(live, depth) };
  }

  compact(text: string, depth = 0): string {
    const short = text.replace(TOKEN, (found, ...groups: unknown[]) =>
      this.#characterOf({ kind: KINDS[groups.findIndex(Boolean)]!, text: found }),
    );
    if (depth === DEEPEST_ENCODING) return short;
    return short.replace(BASE64, (found) => {
      const decoded = Buffer.from(found, 'base64').toString('latin1');
      const isText = PRINTABLE.test(decoded) && base64Of(decoded) === found;
      return isText ? OPEN + this.compact(decoded, depth + 1) + CLOSE : found;
    });
  }

  expand(compact: string): string {
    let text = compact.replace(TOKEN_CHARACTER, (character) => this.tokenOf(character)!.text);
    for (let depth = 0; depth < 2 * DEEPEST_ENCODING && text.includes(OPEN); depth++) {
      text = text.replace(INNERMOST, (_, decoded: string) => base64Of(decoded));
    }
    return text;
  }

  /** Once the characters have run out, a token stays as it is. */
  #characterOf(token: Token): string {
    return cached(this.#characters, token.text, () => {
      if (FIRST_CODE + this.#tokens.length > LAST_CODE) return token.text;
      return String.fromCharCode(FIRST_CODE + this.#tokens.push(token) - 1);
    });
  }

  tokensIn(compact: string): Token[] {
    return [...compact.matchAll(TOKEN_CHARACTER)].map(([character]) => this.tokenOf(character)!);
  }

  tokenOf(character: string): Token | undefined {
    return character.length === 1 ? this.#tokens[character.charCodeAt(0) - FIRST_CODE] : undefined;
  }
}

export function isToken(character: string): boolean {
  return character.charCodeAt(0) >= FIRST_CODE;
}

/** Whether each base64 stretch that begins in the compact text also ends in it. */
export function isBalanced(compact: string): boolean {
  let depth = 0;
  for (const [bracket] of compact.matchAll(/[\u0100\u0101]/g)) if ((depth += bracket === OPEN ? 1 : -1) < 0) break;
  return depth === 0;
}

export function base64Of(latin1: string): string {
  return Buffer.from(latin1, 'latin1').toString('base64');
}
