import { RE2JS } from 're2js';
import { matchesGlob } from '../../model/glob.ts';
import { renderFailed } from '../result/result.ts';

const MOST_ALTERNATIVES = 1000;
const GLOB_TOKEN = /\\(.)|\[([!^]?)([^\]]+)\]|./gs;

/** `*` crosses slashes, as in Argo CD's `include` and `exclude`. */
export function matchesAcrossFolders(glob: string, path: string): boolean {
  return alternativesOf(glob).some((pattern) => matchesName(pattern, path));
}

/** `*` stays within a folder, and `**` stands for any number of folders. */
export function matchesPath(glob: string, path: string): boolean {
  const partsOf = (pattern: string): string[] => pattern.split('/').filter((step) => step !== '' && step !== '.');
  return alternativesOf(glob).some((pattern) => matchesSteps(partsOf(pattern), path.split('/')));
}

/** As `matchesPath`, for a pattern and a path that are split at their slashes, and with no braces. */
export function matchesSteps(parts: readonly string[], steps: readonly string[]): boolean {
  let reached = [0];
  for (const part of parts) {
    const first = reached[0] ?? steps.length + 1;
    reached =
      part === '**'
        ? Array.from({ length: steps.length + 1 - first }, (_, index) => first + index)
        : reached.filter((at) => at < steps.length && matchesName(part, steps[at]!)).map((at) => at + 1);
  }
  return reached.includes(steps.length);
}

/** As Go's `path.Match`: no wildcard crosses a slash, so `**` is `*`, and braces are plain characters. */
export function matchesEachStep(glob: string, path: string): boolean {
  const [parts, steps] = [glob.split('/'), path.split('/')];
  return parts.length === steps.length && parts.every((part, index) => matchesName(part, steps[index]!));
}

/** Matches `*`, `?` and character classes in linear time. A slash is a character like any other. */
export function matchesName(pattern: string, text: string): boolean {
  if (!/[[\\]/.test(pattern)) return matchesGlob(pattern, text);
  const source = pattern.replace(GLOB_TOKEN, (all, escaped?: string, not?: string, members?: string) => {
    if (members) return `[${not ? '^' : ''}${members.replace(/[[\\]/g, '\\$&')}]`;
    return all === '*' ? '.*' : all === '?' ? '.' : RE2JS.quote(escaped ?? all);
  });
  try {
    return RE2JS.matches(source, text);
  } catch {
    throw renderFailed(`${pattern} is not a valid glob`);
  }
}

function alternativesOf(glob: string): string[] {
  const [done, open] = [[] as string[], [glob]];
  for (let next = open.pop(), rounds = 0; next !== undefined; next = open.pop()) {
    const braces = /\{([^{}]*)\}/.exec(next);
    if (++rounds > MOST_ALTERNATIVES) throw renderFailed(`a glob has more than ${MOST_ALTERNATIVES} alternatives`);
    if (!braces) done.push(next);
    else
      for (const choice of braces[1]!.split(','))
        open.push(next.slice(0, braces.index) + choice + next.slice(braces.index + braces[0].length));
  }
  return done;
}
