import { InvalidArgumentError, Option, type Command } from 'commander';
import { DEFAULT_TIMEOUT } from '../../app/apply.ts';
import type { RenderSource } from '../../app/source-renderer.ts';
import { isStackName, STACK_NAME_RULE } from '../../app/stack-name.ts';
import { DATA_KINDS } from '../../deployers/tideway/annotations.ts';
import type { Migration } from '../../kube/managed-fields.ts';
import { parseDuration } from '../../model/duration.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import {
  each,
  formatOption,
  matching,
  namespaceOption,
  repeated,
  withConnection,
  withInput,
  type ClusterFlags,
  type FormatFlag,
  type InputFlags,
} from './common.ts';

const SHORT_KINDS = ['pvc', 'pv', 'ns', 'crd'];

export interface StackFlags extends ClusterFlags, FormatFlag {
  readonly destination?: string[];
}

export interface RenderFlags extends InputFlags {
  readonly order: 'declared' | 'needs';
  readonly follow?: boolean;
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

export interface ChangeFlags extends RenderFlags, WriteFlags {
  readonly filename: string[];
  readonly repo?: string;
  readonly version?: string;
  readonly rotate?: string[];
  readonly adopt?: boolean;
  readonly allowEmpty?: boolean;
}

export function stackCommand(program: Command, name: string, usage = '<name>'): Command {
  const command = withConnection(program.command(name))
    .addOption(namespaceOption("the stack's namespace (default: that of the context)"))
    .addOption(formatOption());
  return withDestinations(command).argument(usage, "the stack's name", stackName);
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
    new Option('--order <order>', 'obey wave and group numbers, or needs and hooks alone')
      .choices(['declared', 'needs'])
      .default('declared'),
  );
}

export function withChangeFlags(command: Command): Command {
  return withWriteFlags(withRenderFlags(command))
    .requiredOption(
      '-f, --filename <path>',
      'a file, a folder, a chart or oci://…; - is standard input; may be repeated',
      repeated,
    )
    .option('--repo <url>', 'the chart repository that has the chart which -f names')
    .option('--version <version>', 'the version of a remote chart, or a range (default: the newest)')
    .option('--rotate <secret>', 'let a chart generate new values for this Secret; may be repeated', repeated)
    .option('--follow', 'run child Applications and Kustomizations as nested stacks, instead of applying them')
    .option('--adopt', 'take over objects that are already there')
    .option('--allow-empty', 'accept input with no objects, and so prune everything');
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

export function withRunFlags(command: Command): Command {
  const timeout = new Option('--timeout <duration>', 'how long the whole command may take').argParser(duration);
  return withForce(
    command.addOption(timeout.default(DEFAULT_TIMEOUT, '10m')).option('-y, --yes', 'delete without asking'),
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
  const { filename: paths, follow = false, rules, root, values, set, repo, version } = flags;
  return { paths, namespace, release: name, follow, rules, root, values, set, repo, version };
}
