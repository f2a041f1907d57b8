import { parse } from 'shell-quote';
import { listAt, textAt, textsAt, type Json } from '../../model/json.ts';

export interface KubectlCall {
  /** The words that are not flags: the verb, then what it acts on. */
  readonly words: readonly string[];
  readonly flags: ReadonlyMap<string, string>;
  /** The script goes on whether or not the call is made or succeeds. */
  readonly optional: boolean;
}

/** Stands for a variable whose value is not in the manifest. */
export const UNKNOWN = '\u{FFFD}';

const PROGRAM = /(^|\/)(kubectl|oc)$/;
const MENTION = /\b(kubectl|oc)\b/;
const SHELL = /(^|\/)(ba|a|da|z)?sh$/;
const ALIASES: Readonly<Record<string, string>> = {
  n: 'namespace',
  l: 'selector',
  p: 'patch',
  A: 'all-namespaces',
  f: 'filename',
  o: 'output',
};
const TAKES_VALUE = new Set(
  `namespace selector patch filename output for timeout type context kubeconfig server field-selector
  grace-period request-timeout`.split(/\s+/),
);
const OPENS_BRANCH = new Set(['if', 'case']);
const CLOSES_BRANCH = new Set(['fi', 'esac']);
const PREFIXES = new Set(['then', 'else', 'elif', 'do', 'until', 'while', 'exec', 'time', '!', '{', 'if']);

/** The calls of kubectl or oc in a container's command, as far as they can be read without running it. */
export function kubectlCalls(container: Json): KubectlCall[] {
  const command = textsAt(container, 'command');
  const isKubectlImage = command.length === 0 && /(^|\/)kubectl([:@]|$)/.test(textAt(container, 'image') ?? '');
  const written = [...(isKubectlImage ? ['kubectl'] : command), ...textsAt(container, 'args')];
  if (!written.some((word) => MENTION.test(word))) return [];

  const values = new Map(listAt(container, 'env').map((entry) => [textAt(entry, 'name'), textAt(entry, 'value')]));
  const argv = written.map((word) =>
    word.replace(/\$\((\w+)\)/g, (whole, name: string) => (values.has(name) ? (values.get(name) ?? UNKNOWN) : whole)),
  );
  if (PROGRAM.test(argv[0]!)) return [callOf(argv.slice(1), false)];
  const script = argv[argv.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word)) + 1];
  return SHELL.test(argv[0]!) && script ? callsInScript(script, (name) => values.get(name) ?? UNKNOWN) : [];
}

function callsInScript(script: string, variable: (name: string) => string): KubectlCall[] {
  const calls: KubectlCall[] = [];
  let branches = 0;
  let hereDocument: string | undefined;
  for (const line of script.replace(/\\\r?\n/g, ' ').split('\n')) {
    if (hereDocument !== undefined) {
      if (line.trim() === hereDocument) hereDocument = undefined;
      continue;
    }
    hereDocument = /(?<!<)<<-?\s*['"]?(\w+)/.exec(line)?.[1];
    for (const { words, mayFail } of commandsOn(line, variable)) {
      for (const word of words.slice(0, 2)) branches += OPENS_BRANCH.has(word) ? 1 : CLOSES_BRANCH.has(word) ? -1 : 0;
      const start = words.findIndex((word) => !PREFIXES.has(word));
      if (PROGRAM.test(words[start] ?? '')) calls.push(callOf(words.slice(start + 1), mayFail || branches > 0));
    }
  }
  return calls;
}

function commandsOn(line: string, variable: (name: string) => string): { words: string[]; mayFail: boolean }[] {
  const commands = [{ words: [] as string[], mayFail: false }];
  let redirected = false;
  for (const token of tokensOf(line, variable)) {
    const current = commands.at(-1)!;
    if (typeof token === 'string' || 'pattern' in token) {
      if (!redirected) current.words.push(typeof token === 'string' ? token : token.pattern);
      redirected = false;
    } else if ('op' in token && /[<>]/.test(token.op)) {
      if (/^\d$/.test(current.words.at(-1) ?? '')) current.words.pop();
      redirected = true;
    } else if ('op' in token) {
      current.mayFail ||= ['||', '&', '|'].includes(token.op);
      commands.push({ words: [], mayFail: token.op === '||' });
    }
  }
  return commands;
}

function tokensOf(line: string, variable: (name: string) => string): ReturnType<typeof parse> {
  try {
    return parse(line, variable);
  } catch {
    // A line that is not plain shell, such as one inside a quoted string, holds no call that we can read.
    return [];
  }
}

function callOf(argv: readonly string[], optional: boolean): KubectlCall {
  const words: string[] = [];
  const flags = new Map<string, string>();
  for (let i = 0; i < argv.length; i++) {
    const [, long, short, value] = /^(?:--([\w-]+)|-(\w))=?(.*)$/s.exec(argv[i]!) ?? [];
    const name = long ?? (short && (ALIASES[short] ?? short));
    if (!name) words.push(argv[i]!);
    else flags.set(name, value || (TAKES_VALUE.has(name) ? (argv[++i] ?? '') : 'true'));
  }
  return { words, flags, optional };
}
