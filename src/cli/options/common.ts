import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { distinct } from '../../model/collections.ts';

export interface ClusterFlags {
  readonly namespace?: string;
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface InputFlags {
  readonly namespace?: string;
  readonly rules?: string[];
  readonly root?: string;
  readonly values?: string[];
  readonly set?: string[];
}

export interface FormatFlag {
  readonly format: 'text' | 'json';
}

type Action = (...args: unknown[]) => Promise<void>;

/** Loads a command's code only when it is run. `run` takes the arguments, then the flags, and returns the exit code. */
export function lazyAction(load: () => Promise<{ run: (...args: never[]) => number | Promise<number> }>): Action {
  return async (...args) => {
    process.exitCode = await (await load()).run(...(args as never[]));
  };
}

/** What makes a printed kubectl command reach the same cluster. */
export function kubectlFlagsOf(flags: ClusterFlags): string[] {
  return (['kubeconfig', 'context'] as const).flatMap((flag) => (flags[flag] ? `--${flag}=${flags[flag]}` : []));
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

type Parser = (text: string) => string;

/** Accepts only the values that match the pattern. */
export function matching(pattern: RegExp, message: string): Parser {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(message);
    return text;
  };
}

/** Collects the distinct values of a flag that may be repeated. */
export function each(parse: Parser): (text: string, earlier?: string[]) => string[] {
  return (text, earlier) => distinct(repeated(parse(text), earlier));
}

export const namespaceName = matching(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'It is not a valid name.');

export function namespaceOption(description: string): Option {
  return new Option('-n, --namespace <name>', description).argParser(namespaceName);
}

export function formatOption(...others: string[]): Option {
  return new Option('--format <format>', 'the form of the result').choices(['text', 'json', ...others]).default('text');
}

export function withConnection(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)')
    .option('--context <name>', 'the kubeconfig context to use');
}

export function withInput(command: Command): Command {
  return command
    .option('--rules <file>', 'a rule file, besides the tideway.yaml in the root; may be repeated', repeated)
    .option('--root <folder>', 'the repository root, against which source paths resolve')
    .option('--values <file>', 'a values file for a chart; may be repeated', repeated)
    .option('--set <key=value>', 'a value for a chart; may be repeated', repeated);
}

export interface ReportFlag {
  readonly report?: string;
}

/** The name is checked first, so that a mistyped name neither overwrites a manifest nor loses a long run's report. */
export function reportOption(): Option {
  return new Option('--report <file.html>', 'also write the result as a page that works offline').argParser((file) => {
    if (!/\.html?$/i.test(file)) throw new InvalidArgumentError('Name a file that ends in .html.');
    if (isFolder(file)) throw new InvalidArgumentError('It is a folder.');
    if (!isFolder(dirname(file))) throw new InvalidArgumentError(`There is no folder ${dirname(file)}.`);
    return file;
  });
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}
