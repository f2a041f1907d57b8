import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { PRECIOUS_KINDS } from '../../deployers/tideway/hook-annotations.ts';
import { reportOption } from '../report-option.ts';
import {
  duration,
  formatOption,
  namespaceOption,
  repeated,
  runs,
  withCluster,
  withInput,
  type ClusterFlags,
  type FormatFlag,
  type InputFlags,
} from './common.ts';

const SHORT_KINDS = ['pvc', 'pv', 'ns', 'crd'];
export const DEFAULT_TIMEOUT = 600_000;

export interface StackFlags extends ClusterFlags, FormatFlag {
  readonly destination?: string[];
}

export interface DesireFlags extends InputFlags {
  readonly order: 'declared' | 'needs';
  readonly follow?: boolean;
}

export interface RunFlags extends StackFlags {
  readonly timeout: number;
  readonly yes?: boolean;
  readonly force?: boolean;
}

export interface PruningFlags {
  readonly forceConflicts?: boolean;
  readonly skipDryRun?: boolean;
  readonly allowDelete?: string[];
}

export interface ChangeFlags extends DesireFlags, PruningFlags {
  readonly filename: string[];
  readonly repo?: string;
  readonly version?: string;
  readonly rotate?: string[];
  readonly adopt?: boolean;
  readonly allowEmpty?: boolean;
}

export function defineStack(program: Command): void {
  withDesire(program.command('rehearse'))
    .description('install, update and tear down on a simulated cluster, and print the timeline')
    .argument('<path...>', 'files, folders or charts; - is standard input')
    .option('--then <path>', 'the revision to update to; may be repeated for more files', repeated)
    .addOption(namespaceOption('the namespace of objects that name none').default('default'))
    .addOption(formatOption())
    .addOption(reportOption())
    .action(runs(() => import('../commands/rehearse.ts')));
  withRun(withChange(stackCommand(program, 'apply')))
    .description('bring a stack to its manifests, in order, and wait until it is ready')
    .option('--rollback-on-failure', 'if the run fails or times out, go back to the last revision that was ready')
    .option('--migrating-field-managers <names>', 'take over the --migrating-fields of these managers; a comma list')
    .option('--migrating-fields <paths>', 'dotted prefixes, such as spec,metadata.labels')
    .addOption(reportOption())
    .action(runs(() => import('../commands/apply.ts')));
  withRun(stackCommand(program, 'delete'))
    .description('take a stack down in order, and wait until it is gone')
    .option('--skip-hooks', 'run no delete hooks')
    .action(runs(() => import('../commands/delete.ts')));
  withDestinations(withCluster(program.command('status')))
    .description('show the state of one stack, or list all')
    .addArgument(nameArgument('[name]'))
    .option('-A, --all-namespaces', 'list the stacks of every namespace')
    .action(runs(() => import('../commands/status.ts')));
}

export function stackCommand(program: Command, name: string): Command {
  return withDestinations(withCluster(program.command(name))).addArgument(nameArgument('<name>'));
}

export function stackName(name: string): string {
  const isValid = name.length <= 253 && name.split('.').every((part) => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(part));
  if (!isValid) throw new InvalidArgumentError('Use lower-case letters, digits, dashes and dots.');
  return name;
}

function nameArgument(usage: string): Argument {
  return new Argument(usage, "the stack's name").argParser(stackName);
}

export function withDestinations(command: Command): Command {
  return command.option(
    '--destination <cluster=context>',
    "the kubeconfig context for an Application's destination; may be repeated",
    (mapping, earlier?: string[]) => {
      if (!/^[^=]+=.+$/.test(mapping)) throw new InvalidArgumentError('Write CLUSTER=CONTEXT.');
      return repeated(mapping, earlier);
    },
  );
}

function withDesire(command: Command): Command {
  return withInput(command).addOption(
    new Option('--order <order>', 'obey wave and group numbers, or needs and hooks alone')
      .choices(['declared', 'needs'])
      .default('declared'),
  );
}

export function withChange(command: Command): Command {
  return withPruning(withDesire(command))
    .requiredOption(
      '-f, --filename <path>',
      'a file, a folder, a chart or oci://…; - is standard input; may be repeated',
      repeated,
    )
    .option('--repo <url>', 'the chart repository that has the chart which -f names')
    .option('--version <version>', 'the version of a remote chart, or a range (default: the newest)')
    .option('--rotate <secret>', 'let a chart generate the values of this Secret anew; may be repeated', repeated)
    .option('--follow', 'run child Applications and Kustomizations as nested stacks, instead of applying them')
    .option('--adopt', 'take over objects that are already there')
    .option('--allow-empty', 'accept input with no objects, and so prune everything');
}

export function withPruning(command: Command): Command {
  return command
    .option('--force-conflicts', 'take over fields that another manager holds')
    .option('--skip-dry-run', 'do not try the changes on the server first')
    .option(
      '--allow-delete <kind>',
      `allow deleting ${PRECIOUS_KINDS.join(', ')}, also by cascade; may be repeated`,
      preciousKinds,
    );
}

export function withRun(command: Command): Command {
  const timeout = new Option('--timeout <duration>', 'how long the whole command may take').argParser(duration);
  return withForce(
    command.addOption(timeout.default(DEFAULT_TIMEOUT, '10m')).option('-y, --yes', 'delete without asking'),
  );
}

export function withForce(command: Command): Command {
  return command.option('--force', "delete a Namespace or a CRD even if it holds someone else's objects");
}

function preciousKinds(list: string, earlier: string[] = []): string[] {
  const kinds = list.split(',').map((word) => {
    const name = word.trim().toLowerCase().split('.')[0]!;
    const kind = PRECIOUS_KINDS.find((known, index) =>
      [known.toLowerCase(), SHORT_KINDS[index]].includes(name.replace(/(?<!^n)s$/, '')),
    );
    if (!kind) throw new InvalidArgumentError(`Name one of ${PRECIOUS_KINDS.join(', ')}.`);
    return kind;
  });
  return [...earlier, ...kinds];
}
