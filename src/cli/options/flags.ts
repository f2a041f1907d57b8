import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { ConnectionOptions } from '../../app/connect.ts';
import type { OrderChoice } from '../../app/request/helm-order.ts';
import type { RenderSource } from '../../app/request/source-renderer.ts';
import { isStackName, STACK_NAME_RULE } from '../../app/stack-name.ts';
import { LOG_LEVELS, type LogLevel } from '../../controller-runtime/log.ts';
import type { Shard } from '../../controller-runtime/shard.ts';
import { DATA_KINDS } from '../../deployers/tideway/annotations.ts';
import type { Shortcuts } from '../../engine/prepare/prepared-run.ts';
import type { Migration } from '../../kube/managed-fields.ts';
import { chartOptionsOf, type ChartOptions } from '../../load/config/chart-options.ts';
import { distinct } from '../../model/collections.ts';
import { DEFAULT_TIMEOUT, parseDuration } from '../../model/duration.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { FLAG_GROUPS, inGroup } from './help.ts';
import { withChartFlags } from './chart-flags.ts';
import { withKubeContext, withUpgradeFlags } from './helm-flags.ts';
import { naming, OR_HELMFILE } from './helmfile-argument.ts';
import { repeated } from './repeated.ts';

export { repeated };

export type InputFlags = Pick<RenderSource, 'rules' | 'root' | keyof ChartOptions>;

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
export function kubectlFlagsOf(flags: ConnectionOptions): string[] {
  return (['kubeconfig', 'context'] as const).flatMap((flag) => (flags[flag] ? `--${flag}=${flags[flag]}` : []));
}

type Parser = (text: string) => string;

/** Accepts only the values that match the pattern. */
function matching(pattern: RegExp, message: string): Parser {
  return (text) => {
    if (!pattern.test(text)) throw new InvalidArgumentError(message);
    return text;
  };
}

/** Collects the distinct values of a flag that may be repeated. */
function each(parse: Parser): (text: string, earlier?: string[]) => string[] {
  return (text, earlier) => distinct(repeated(parse(text), earlier));
}

const namespaceName = matching(
  /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  'Use at most 63 lower-case letters, digits and dashes, and no dash at either end.',
);

export function namespaceOption(description: string): Option {
  return new Option('-n, --namespace <name>', description).argParser(namespaceName);
}

export function namespacesOption(description: string): Option {
  return new Option('-n, --namespace <name>', `${description}; may be repeated`).argParser(each(namespaceName));
}

export function formatOption(...others: string[]): Option {
  return new Option('--format <format>', 'the form of the result').choices(['text', 'json', ...others]).default('text');
}

export function withConnection(command: Command): Command {
  return inGroup(withKubeContext(command), 'cluster', () =>
    command
      .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, or ~/.kube/config)')
      .option('--context <name>', 'the kubeconfig context to use; also --kube-context'),
  );
}

export function requireVerifiedOption(): Option {
  return new Option('--require-verified', 'wait for an object whose status cannot be read, instead of going on');
}

export function withInput(command: Command): Command {
  return withSourceFlags(
    command.option('--rules <file>', 'a rule file, besides the tideway.yaml in the root; may be repeated', repeated),
  );
}

function withSourceFlags(command: Command): Command {
  const description = 'the repository root, against which source paths resolve';
  return withChartFlags(command.option('--root <folder>', description, existingFolder));
}

export interface ReportFlag {
  readonly report?: string;
}

/** The name is checked first, so that a mistyped name neither overwrites a manifest nor loses a long run's report. */
export function reportOption(): Option {
  return new Option('--report <file.html>', 'also write the result as a page that works offline').argParser((file) => {
    if (!/\.html?$/i.test(file)) throw new InvalidArgumentError('Name a file that ends in .html.');
    return outputFile(file);
  });
}

export function outputFile(file: string): string {
  if (isFolder(file)) throw new InvalidArgumentError('It is a folder.');
  if (!isFolder(dirname(file))) throw new InvalidArgumentError(`There is no folder ${dirname(file)}.`);
  return file;
}

function existingFolder(path: string): string {
  // A script may pass a variable that is empty, for no root.
  if (path && !isFolder(path)) throw new InvalidArgumentError('There is no such folder.');
  return path;
}

function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory();
}

const SHORT_KINDS = ['pvc', 'pv', 'ns', 'crd'];

export type StackFlags = ConnectionOptions & FormatFlag;

export interface RenderFlags extends InputFlags {
  readonly order: OrderChoice;
}

export interface RunFlags extends StackFlags {
  readonly timeout: number;
  readonly yes?: boolean;
  readonly force?: boolean;
}

export interface WriteFlags {
  readonly forceConflicts?: boolean;
  readonly skipDryRun?: boolean;
  readonly allowDelete?: string[];
}

export interface ChangeFlags extends RenderFlags, WriteFlags, Shortcuts {
  readonly rerunHooks?: boolean;
  readonly filename: string[];
  readonly follow?: boolean;
  readonly repo?: string;
  readonly version?: string;
  readonly rotate?: string[];
  readonly reuseValues?: boolean;
  readonly adopt?: boolean;
  readonly allowEmpty?: boolean;
}

export function stackCommand(program: Command, name: string): Command {
  return withStackName(program.command(name));
}

export function withStackName(command: Command): Command {
  return withStackFlags(command).argument('<name>', "the stack's name", stackName);
}

/** A command whose stack may be given as a helmfile. */
export function helmfileCommand(program: Command, name: string, withNaming = naming): Command {
  return withNaming(withStackFlags(program.command(name))).argument('[name]', `the stack's name, ${OR_HELMFILE}`);
}

function withStackFlags(command: Command): Command {
  withConnection(command)
    .addOption(namespaceOption("the stack's namespace (default: that of the context)"))
    .addOption(formatOption());
  return withDestinations(command);
}

function stackName(name: string): string {
  if (!isStackName(name)) throw new InvalidArgumentError(STACK_NAME_RULE);
  return name;
}

export function withDestinations(command: Command): Command {
  const parse = matching(/^[^=]+=.+$/, 'Write CLUSTER=CONTEXT.');
  const description = "the kubeconfig context for an Application's destination; may be repeated";
  return command.option('--destination <cluster=context>', description, each(parse));
}

export function withRenderFlags(command: Command): Command {
  return withInput(command).addOption(
    new Option('--order <order>', "needs ignores wave and group numbers; helm ignores Argo CD's hooks too")
      .choices(['declared', 'needs', 'helm'])
      .default('declared'),
  );
}

export function withChangeFlags(command: Command): Command {
  command
    .option(
      '-f, --filename <path>',
      'a file, a folder, a helmfile, a chart, REPOSITORY/CHART or oci://…; - is standard input; may be repeated',
      repeated,
    )
    .option('--repo <url>', 'the chart repository that has the chart which -f names')
    .option('--version <version>', 'the version of a remote chart, or a range (default: the newest)')
    .option('--reuse-values', "start from the last revision's values, and put those that are given over them")
    .option(
      '--rotate <name>',
      'let a chart generate new values for this Secret or ConfigMap; may be repeated',
      repeated,
    )
    .option('--follow', 'run child Applications and Kustomizations as nested stacks, instead of applying them')
    .option('--adopt', 'take over a Helm release, or objects that are already there')
    .option('--allow-empty', 'accept input with no objects, and so prune everything');
  return withUpgradeFlags(withWriteFlags(withRenderFlags(command)));
}

export function withWriteFlags(command: Command): Command {
  return command
    .option('--force-conflicts', 'take over fields that another manager holds')
    .option('--skip-dry-run', 'do not try the changes on the server first')
    .option(
      '--allow-delete <kind>',
      `allow deleting ${DATA_KINDS.join(', ')}, also by cascade; may be repeated`,
      dataKinds,
    );
}

export function timeoutOption(): Option {
  const timeout = new Option('--timeout <duration>', 'how long the whole command may take');
  return timeout.argParser(duration).default(DEFAULT_TIMEOUT, '10m');
}

export function withRunFlags(command: Command): Command {
  return withForce(
    command
      .addOption(timeoutOption())
      .option('-y, --yes', 'do not ask first; without a terminal, a run that would ask needs this'),
  );
}

export interface ExperimentFlags extends InputFlags {
  readonly filename?: string[];
  readonly disposable?: string;
  readonly settle?: number;
  readonly timeout?: number;
}

export function withExperimentFlags(command: Command): Command {
  const disposable = new Option('--disposable <context>', 'experiment on this context, whose cluster may be harmed');
  return withSourceFlags(command)
    .option('-f, --filename <path>', 'the file, folder or chart to experiment with; may be repeated', repeated)
    .addOption(disposable.argParser(matching(/\S/, 'Name a context.')).conflicts('context'))
    .option(
      '--settle <duration>',
      'how long nothing may happen before an object counts as stuck (default: measured)',
      duration,
    )
    .option(
      '--timeout <duration>',
      'how long the experiment may take, without its clean-up (default: no limit)',
      duration,
    );
}

export function withForce(command: Command): Command {
  return command.option('--force', "delete a Namespace or a CRD even if it holds someone else's objects");
}

function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (!milliseconds) throw new InvalidArgumentError('Write a duration such as 90s, 10m or 1h30m.');
  return milliseconds;
}

function dataKinds(list: string, earlier: string[] = []): string[] {
  const kinds = list.split(',').map((word) => {
    const name = word.trim().toLowerCase().split('.')[0]!;
    const kind = DATA_KINDS.find((known, index) =>
      [known.toLowerCase(), SHORT_KINDS[index]].includes(name.replace(/(?<!^n)s$/, '')),
    );
    if (!kind) throw new InvalidArgumentError(`Name one of ${DATA_KINDS.join(', ')}.`);
    return kind;
  });
  return [...earlier, ...kinds];
}

export interface MigrationFlags {
  readonly migratingFieldManagers?: string;
  readonly migratingFields?: string;
}

export function migrationOf({ migratingFieldManagers, migratingFields }: MigrationFlags): Migration | undefined {
  if (migratingFieldManagers === undefined && migratingFields === undefined) return undefined;
  const [managers, prefixes] = [commaList(migratingFieldManagers), commaList(migratingFields)];
  if (managers.length > 0 && prefixes.length > 0) return { managers: new Set(managers), prefixes };
  throw new InputError('Give both --migrating-field-managers and --migrating-fields, each a comma list.');
}

function commaList(list = ''): string[] {
  return list.split(',').flatMap((entry) => entry.trim() || []);
}

/** What the flags of `plan` and `apply` say to render. */
export function sourceOf({ name, namespace }: StackId, flags: ChangeFlags): RenderSource {
  const { filename: paths, follow = false, rules, root, repo, version } = flags;
  return { paths, namespace, release: name, follow, rules, root, repo, version, ...chartOptionsOf(flags) };
}

export interface SharedFlags extends MigrationFlags {
  readonly watchNamespace?: string[];
  readonly selector?: string[];
  readonly resourceFilter?: string;
  readonly logLevel: LogLevel;
}

/** The flags that `controller` obeys and `manifests` writes into the Deployment. Add a controller's own here. */
export function sharedOptions(): Option[] {
  return [
    new Option('--watch-namespace <name>', 'serve this namespace only; may be repeated').argParser(each(namespaceName)),
    new Option('--selector <key=value>', 'serve only objects with this label; may be repeated').argParser(
      each(matching(/^[\w./-]+=[\w.-]*$/, 'Write a label as key=value.')),
    ),
    new Option('--log-level <level>', 'the least that is logged').choices(LOG_LEVELS).default('info'),
    new Option('--wait-image <image>', 'the image, with sh, cp and a static sleep, in which pods wait').default(
      'busybox:1.37-musl',
    ),
    new Option('--serve-grove', "also serve Grove's API, unless its own operator is running"),
    new Option('--resource-filter <cel>', 'of each Composition, serve only the objects for which this holds'),
    new Option(
      '--trust-namespace <name>',
      "give this namespace's Compositions the controller's rights; may be repeated",
    ).argParser(each(namespaceName)),
    new Option('--runner <runner>', "where synthesizers run; `process` runs anyone's command as the controller")
      .choices(['pod', 'process'])
      .default('pod'),
    new Option('--allow-local-git', "let git URLs name folders on the controller's disk"),
    new Option(
      '--migrating-field-managers <names>',
      'take over the --migrating-fields of these managers; a comma list',
    ),
    new Option('--migrating-fields <paths>', 'dotted prefixes, such as spec,metadata.labels'),
    new Option('--concurrency-limit <count>', 'the most Compositions to render at once')
      .argParser(matching(/^[1-9]\d{0,3}$/, 'Write a whole number from 1.'))
      .default('10'),
    new Option(
      '--rollout-cooldown <duration>',
      "the least time between two batches of a Synthesizer's rollout, or two changes of deferred inputs",
    )
      .argParser(matching(/^(\d+(\.\d+)?(ms|s|m|h))+$/, 'Write a duration such as 0s, 30s or 5m.'))
      .default('10s'),
  ].map((option) => option.helpGroup(FLAG_GROUPS.controller));
}

export function shardOf({ watchNamespace = [], selector = [], resourceFilter }: SharedFlags): Shard {
  return {
    filter: resourceFilter,
    namespaces: watchNamespace,
    labels: Object.fromEntries(selector.map((term) => term.split('=') as [string, string])),
  };
}

/** The shared flags that the user gave, as arguments again. */
export function sharedArguments(command: Command): string[] {
  return sharedOptions().flatMap((option) => {
    if (command.getOptionValueSource(option.attributeName()) !== 'cli') return [];
    const values = [command.getOptionValue(option.attributeName()) as string | string[] | boolean].flat();
    return values.map((value) => (typeof value === 'boolean' ? `${option.long}` : `${option.long}=${value}`));
  });
}
