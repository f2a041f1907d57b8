import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import {
  formatOption,
  lazyAction,
  namespaceOption,
  repeated,
  reportOption,
  withCluster,
  withConnection,
} from './options/common.ts';
import {
  nameArgument,
  stackCommand,
  withChangeFlags,
  withDestinations,
  withForce,
  withRenderFlags,
  withRunFlags,
  withWriteFlags,
} from './options/stack.ts';

/** The commands that run a stack or look at one. */
export function defineStackCommands(program: Command): void {
  withRenderFlags(program.command('rehearse'))
    .description('install, update and tear down on a simulated cluster, and print the timeline')
    .argument('<path...>', 'files, folders or charts; - is standard input')
    .option('--then <path>', 'the revision to update to; may be repeated for more files', repeated)
    .addOption(namespaceOption('the namespace of objects that name none').default('default'))
    .addOption(formatOption())
    .addOption(reportOption())
    .action(lazyAction(() => import('./commands/rehearse.ts')));
  withRunFlags(withChangeFlags(stackCommand(program, 'apply')))
    .description('bring a stack to its manifests, in order, and wait until it is ready')
    .option('--rollback-on-failure', 'if the run fails or times out, go back to the last revision that was ready')
    .option('--migrating-field-managers <names>', 'take over the --migrating-fields of these managers; a comma list')
    .option('--migrating-fields <paths>', 'dotted prefixes, such as spec,metadata.labels')
    .addOption(reportOption())
    .action(lazyAction(() => import('./commands/apply.ts')));
  withRunFlags(stackCommand(program, 'delete'))
    .description('take a stack down in order, and wait until it is gone')
    .option('--skip-hooks', 'run no delete hooks')
    .action(lazyAction(() => import('./commands/delete.ts')));
  withDestinations(withCluster(program.command('status')))
    .description('show the state of one stack, or list all')
    .addArgument(nameArgument('[name]'))
    .option('-A, --all-namespaces', 'list the stacks of every namespace')
    .action(lazyAction(() => import('./commands/status.ts')));

  withForce(withChangeFlags(stackCommand(program, 'plan')))
    .description('show what apply would change, and in what order; write nothing')
    .option('--exit-code', 'exit with 3 if changes are pending')
    .action(lazyAction(() => import('./commands/plan.ts')));
  stackCommand(program, 'history')
    .description("list a stack's revisions")
    .action(lazyAction(() => import('./commands/history.ts')));
  withRunFlags(withWriteFlags(stackCommand(program, 'rollback')))
    .description('bring back an earlier revision, after showing what that changes')
    .addArgument(new Argument('[revision]', 'by default, the last that was ready before this one').argParser(revision))
    .action(lazyAction(() => import('./commands/rollback.ts')));
  stackCommand(program, 'forget')
    .description("drop a stack's ledger, and leave its objects running")
    .option('-y, --yes', 'do not ask')
    .action(lazyAction(() => import('./commands/forget.ts')));

  withDestinations(withConnection(program.command('why')))
    .description('say why something is stuck, down to the root cause; it only reads')
    .argument('<target>', 'a stack by its name, or any live object as KIND/NAME or KIND/NAMESPACE/NAME')
    .addOption(namespaceOption('its namespace (default: that of the context)'))
    .option('--rules <file>', 'a rule file, besides the tideway.yaml in this folder; may be repeated', repeated)
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/why.ts')));

  withDestinations(withConnection(program.command('ui')))
    .description("serve a live, read-only page of a cluster's stacks, Compositions and pod cliques")
    .addOption(namespaceOption('show this namespace alone (default: all)'))
    .addOption(new Option('--port <number>', 'the port on 127.0.0.1').argParser(port).default(0, 'any free one'))
    .action(lazyAction(() => import('./commands/ui.ts')));
}

function revision(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Name a revision that `tideway history` lists.');
  return Number(text);
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Write a number up to 65535.');
  return Number(text);
}
