import { pushTo } from '../../model/collections.ts';

/** A part of a text, from `start` up to but not including `end`. */
export interface TextSpan {
  readonly start: number;
  readonly end: number;
}

/** A node of the trie, which stands for the first `depth` characters of some patterns. */
interface Prefix {
  readonly depth: number;
  /** The pattern that equals this prefix. */
  readonly pattern: string | undefined;
  /** The longest shorter prefix that this one ends with. Only the root has none. */
  fallback: Prefix | undefined;
  /** The nearest of the fallbacks that is a whole pattern. */
  shorterMatch: Prefix | undefined;
  /** The next character of the first longer pattern. Most nodes have no other, and then need no map. */
  readonly firstCharacter: number;
  first: Branch | undefined;
  readonly others: Map<number, Branch> | undefined;
}

/** The patterns that go on with one character, or their node once a text has reached it. */
type Branch = Prefix | string[];

/**
 * Finds many patterns at once, in time linear in the patterns and the texts (Aho and Corasick). It builds only those
 * nodes of the trie that a text reaches, since Secrets can hold megabytes of which little is ever quoted.
 */
export class TextSearch {
  readonly #root: Prefix;

  constructor(patterns: Iterable<string>) {
    this.#root = prefixOf([...patterns].filter(Boolean), 0);
  }

  /** For each place where patterns end, the longest of them that `accepts` takes. The spans are ordered by their end. */
  find(text: string, accepts: (pattern: string, span: TextSpan) => boolean = () => true): TextSpan[] {
    const spans: TextSpan[] = [];
    let state = this.#root;
    for (let end = 1; end <= text.length; end++) {
      state = this.#advance(state, text.charCodeAt(end - 1));
      for (let match = nearestMatch(state); match; match = match.shorterMatch) {
        const span = { start: end - match.depth, end };
        if (!accepts(match.pattern!, span)) continue;
        spans.push(span);
        break;
      }
    }
    return spans;
  }

  #advance(from: Prefix, character: number): Prefix {
    let built: Prefix[] | undefined;
    let reached = this.#root;
    for (let state: Prefix | undefined = from; state; state = state.fallback) {
      const isFirst = character === state.firstCharacter;
      const next = isFirst ? state.first : state.others?.get(character);
      if (next === undefined) continue;
      if (!Array.isArray(next)) {
        reached = next;
        break;
      }
      const child = prefixOf(next, state.depth + 1);
      if (isFirst) state.first = child;
      else state.others!.set(character, child);
      (built ??= []).push(child);
    }
    // Each new node falls back on the one that was found after it.
    for (let child = built?.pop(); child; child = built?.pop()) {
      child.fallback = reached;
      child.shorterMatch = nearestMatch(reached);
      reached = child;
    }
    return reached;
  }
}

function prefixOf(patterns: readonly string[], depth: number): Prefix {
  let pattern: string | undefined;
  let firstCharacter = -1;
  let first: string[] | undefined;
  let others: Map<number, string[]> | undefined;
  for (const each of patterns) {
    const character = each.charCodeAt(depth);
    if (each.length === depth) pattern = each;
    else if (!first) [firstCharacter, first] = [character, [each]];
    else if (character === firstCharacter) first.push(each);
    else pushTo((others ??= new Map<number, string[]>()), character, each);
  }
  return { depth, pattern, fallback: undefined, shorterMatch: undefined, firstCharacter, first, others };
}

function nearestMatch(prefix: Prefix): Prefix | undefined {
  return prefix.pattern === undefined ? prefix.shorterMatch : prefix;
}
