import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import type { DeployerChoice } from '../app/check.ts';
import type { ListenAddress } from '../controller-runtime/health-endpoints.ts';
import { didYouMean } from '../model/spelling.ts';
import { DEPLOYER_NAMES, type DeployerName } from '../model/stack.ts';
import { defineCompletion } from './completion.ts';
import { defineExamples } from './options/help.ts';
import { checkOutputs, CI_FORMATS } from './options/check-outputs.ts';
import {
  formatOption,
  helmfileCommand,
  lazyAction,
  namespaceOption,
  namespacesOption,
  repeated,
  reportOption,
  requireVerifiedOption,
  sharedOptions,
  stackCommand,
  timeoutOption,
  withChangeFlags,
  withConnection,
  withDestinations,
  withForce,
  withExperimentFlags,
  withInput,
  withRenderFlags,
  withRunFlags,
  withStackName,
  withWriteFlags,
} from './options/flags.ts';
import { accepting, defineHelmHints, withApplyFlags, withNoHooks, withShortcuts } from './options/helm-flags.ts';
import {
  checkName,
  naming,
  namingSource,
  OR_HELMFILE,
  requireArgument,
  withPathFlag,
} from './options/helmfile-argument.ts';

export function createProgram(name = 'tideway'): Command {
  const program = new Command(name).description(manifest.description).version(manifest.version).exitOverride();
  // A command may have a --version of its own.
  program.enablePositionalOptions();
  program.showHelpAfterError('(add --help for usage)');
  program.configureHelp({ subcommandTerm: (command) => [command.name(), ...command.aliases()].join(', ') });
  defineCheckCommands(program.commandsGroup('Check, with no cluster:'));
  defineStackCommands(program.commandsGroup('Deploy a stack, which is a named set of objects:'));
  defineClusterCommands(program.commandsGroup('Look into a cluster:'));
  defineControllerCommands(program.commandsGroup('Deploy from inside the cluster:'));
  defineCompletion(program.commandsGroup('Other commands:').helpCommand(true));
  defineHelmHints(program);
  defineExamples(program);
  return program;
}

const VERSIONS: Partial<Record<DeployerName, RegExp>> = { helm: /^[34]$/, argocd: /^\d{1,3}\.\d{1,3}(\.\d+)?$/ };

export function deployerChoice(text: string): DeployerChoice {
  const [given = '', version] = text.split('@', 2);
  const name = DEPLOYER_NAMES.find((known) => known === given);
  if (!name)
    throw new InvalidArgumentError(
      `Write one of ${DEPLOYER_NAMES.join(', ')}${didYouMean(given, DEPLOYER_NAMES) || '.'}`,
    );
  if (version !== undefined && !VERSIONS[name]?.test(version)) {
    throw new InvalidArgumentError('A version goes with helm or argocd alone, as in helm@3 or argocd@3.3.');
  }
  return { name, version };
}

function withCheckInput(command: Command): Command {
  return withInput(withPathFlag(command))
    .argument(
      '[path...]',
      'files, folders, charts, overlays or helmfiles; - is standard input (default: the targets in tideway.yaml, or else .)',
    )
    .option('--no-wait', 'assume that Helm runs without --wait')
    .option('--wait-for-jobs', 'assume that Helm runs with --wait-for-jobs')
    .addOption(namespaceOption('the namespace of objects that name none').default('default'));
}

function defineCheckCommands(program: Command): void {
  withCheckInput(program.command('check'))
    .description('find what keeps an install, an update or a teardown from finishing')
    .option(
      '--as <deployer>',
      `the tool that deploys: ${DEPLOYER_NAMES.join(', ')}; also helm@3, argocd@3.3 (default: detected)`,
      deployerChoice,
    )
    .addOption(new Option('--phase <phase>', 'check this phase alone').choices(['install', 'update', 'teardown']))
    .option('--against <ref>', 'compare with a git ref or a folder, and check the update from it')
    .option('--snapshot <file>', 'check against what `tideway snapshot` saw on a cluster, and the update from it')
    .option('--fetch', 'first download the remote sources that are missing, and pin them in tideway.lock')
    .option('--strict', 'also fail on a teardown race, and on anything unread')
    .option('--baseline <file>', 'do not fail on the findings in this file')
    .option('--update-baseline', "write today's findings to the baseline file")
    .option('--fix', 'write the suggested edits to your files, and check again')
    .option('--verbose', 'show every finding and note in full; with --against, the unchanged ones too')
    .addOption(reportOption())
    .addOption(formatOption(...CI_FORMATS))
    .option('--output <format=file>', 'also write the result to a file, in that format; may be repeated', checkOutputs)
    .action(lazyAction(() => import('./commands/check.ts')));
  program
    .command('init')
    .description('write what this repository deploys as targets in tideway.yaml, and print the CI step')
    .addOption(namespaceOption('the namespace of the charts that it finds').default('default'))
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/init.ts')));
  program
    .command('explain')
    .description('describe a finding, and how to fix it')
    .argument('[code]', "a finding's code, such as wait-cycle (default: list all codes)")
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/explain.ts')));
  program
    .command('health')
    .description('say whether the objects that kubectl printed are ready')
    .requiredOption(
      '-f, --filename <path>',
      'what `kubectl get -o yaml` printed; - is standard input; may be repeated',
      repeated,
    )
    .option('--rules <file>', 'a rule file, besides the tideway.yaml in this folder; may be repeated', repeated)
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/health.ts')));
  withCheckInput(program.command('graph'))
    .description('print the order of one phase as Mermaid or DOT')
    .option('--as <deployer>', 'the deployer, as for check (default: detected)', deployerChoice)
    .addOption(new Option('--phase <phase>', 'the phase to draw').choices(['install', 'teardown']).default('install'))
    .addOption(new Option('--format <format>', 'the form of the result').choices(['mermaid', 'dot']).default('mermaid'))
    .action(lazyAction(() => import('./commands/graph.ts')));
  withInput(withPathFlag(program.command('fetch')))
    .summary('cache the remote charts and repositories that the input refers to')
    .description(
      'download the charts, chart dependencies, git sources and Kustomize bases that the input refers to, ' +
        'at any depth, into the cache. `check` reads them from there. The pins in tideway.lock are obeyed, and none is added.',
    )
    .argument('[path...]', 'files, folders, charts, overlays or helmfiles (default: as for check)')
    .addOption(namespaceOption('the namespace of objects that name none').default('default'))
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/fetch.ts')));
  withRenderFlags(withPathFlag(program.command('rehearse'), true))
    .description('install, update and tear down on a simulated cluster, and print the timeline')
    .argument('[path...]', 'files, folders, charts, overlays or helmfiles; - is standard input')
    .option('--then <path>', 'the revision to update to; may be repeated for more files', repeated)
    .addOption(namespaceOption('the namespace of objects that name none').default('default'))
    .addOption(formatOption())
    .addOption(reportOption())
    .action(lazyAction(() => import('./commands/rehearse.ts')));
}

const PARTS = ['values', 'manifest', 'notes'];

function defineStackCommands(program: Command): void {
  withForce(withChangeFlags(helmfileCommand(program, 'plan', namingSource)))
    .description('show what apply would change, and in what order; write nothing')
    .option('--exit-code', 'exit with 3 if changes are pending')
    .action(lazyAction(() => import('./commands/plan.ts')));
  withApplyFlags(withRunFlags(withChangeFlags(helmfileCommand(program, 'apply', namingSource))))
    .description('install or update a stack in order, and wait until it is ready')
    .option('--rollback-on-failure', 'if the run fails or times out, go back to the last revision that succeeded')
    .addOption(requireVerifiedOption())
    .option('--migrating-field-managers <names>', 'take over the --migrating-fields of these managers; a comma list')
    .option('--migrating-fields <paths>', 'dotted prefixes, such as spec,metadata.labels')
    .addOption(reportOption())
    .action(lazyAction(() => import('./commands/apply.ts')));
  helmfileCommand(program, 'status', (command) => naming(command, [checkName]))
    .description('show the state of one stack, or list all')
    .option('-A, --all-namespaces', 'list the stacks of every namespace')
    .option('--exit-code', 'exit with 1 unless the stack, or each one listed, is Ready with no drift')
    .action(lazyAction(() => import('./commands/status.ts')));
  accepting(withDestinations(withConnection(program.command('list'))), '-a, --all')
    .alias('ls')
    .description('list the stacks, as status does with no name')
    .addOption(namespaceOption('their namespace (default: that of the context)'))
    .option('-A, --all-namespaces', 'list the stacks of every namespace')
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/list.ts')));
  stackCommand(program, 'test')
    .description("run the test hooks of a stack's chart")
    .option('--filter <name=test>', 'run this test alone, or with !name= leave it out; may be repeated', repeated)
    .option('--logs', 'also print the end of the log of each test pod that passes')
    .addOption(timeoutOption())
    .action(lazyAction(() => import('./commands/test.ts')));
  helmfileCommand(program, 'history')
    .description("list a stack's revisions")
    .action(lazyAction(() => import('./commands/history.ts')));
  withStackName(program.command('get').addArgument(new Argument('<part>', 'what to print').choices(PARTS)))
    .description("print a revision's values, manifests or notes")
    .option('--revision <number>', 'one that `tideway history` lists (default: the latest)', revision)
    .option('--release <name>', 'the release, in a stack that has several')
    .option('--show-secrets', 'do not mask Secret values')
    .action(lazyAction(() => import('./commands/get.ts')));
  withShortcuts(withRunFlags(withWriteFlags(stackCommand(program, 'rollback'))))
    .description('bring back an earlier revision, after showing what that changes')
    .argument('[revision]', 'by default, the last that succeeded before this one', revision)
    .addOption(requireVerifiedOption())
    .action(lazyAction(() => import('./commands/rollback.ts')));
  withNoHooks(
    accepting(withRunFlags(helmfileCommand(program, 'delete')), '--wait', '--ignore-not-found'),
    'run no delete hooks; also --no-hooks',
  )
    .alias('uninstall')
    .description('take a stack down in order, and wait until it is gone')
    .action(lazyAction(() => import('./commands/delete.ts')));
  stackCommand(program, 'forget')
    .description("delete Tideway's record of a stack, and leave its objects as they are")
    .option('-y, --yes', 'do not ask')
    .action(lazyAction(() => import('./commands/forget.ts')));
}

function defineClusterCommands(program: Command): void {
  naming(withDestinations(withConnection(program.command('why'))), [requireArgument])
    .description('say why something is stuck, down to the root cause; it only reads')
    .argument('[target]', `a stack by its name, any live object as KIND/NAME or KIND/NAMESPACE/NAME, ${OR_HELMFILE}`)
    .addOption(namespaceOption('its namespace (default: that of the context)'))
    .option('--rules <file>', 'a rule file, besides the tideway.yaml in this folder; may be repeated', repeated)
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/why.ts')));

  withExperimentFlags(withConnection(program.command('learn')))
    .description('print the rules that a cluster shows, each with its evidence; it only reads, unless --disposable')
    .addOption(
      namespaceOption(
        "where unlistable kinds are looked for, or an experiment's objects go (default: that of the context)",
      ),
    )
    .option('--rules <file>', 'rules that are already known, besides those of tideway.yaml; may be repeated', repeated)
    .action(lazyAction(() => import('./commands/learn.ts')));

  withConnection(program.command('snapshot'))
    .description('record what a cluster has, for check --snapshot; it only reads')
    .addOption(namespacesOption('read namespaced objects here alone (default: everywhere)'))
    .option('-o, --output <file>', 'write to this file, which stays as it is if the cluster cannot be read')
    .action(lazyAction(() => import('./commands/snapshot.ts')));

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

function defineControllerCommands(program: Command): void {
  const controller = withConnection(program.command('controller'))
    .description('run the controllers of Compositions and pod cliques')
    .addOption(namespaceOption('the namespace of the Lease (default: that of the context)'))
    .option('--no-leader-elect', 'take no Lease; safe only if no other controller serves the same objects')
    .option('--listen <[host]:port>', 'serve /healthz, /readyz and /metrics there', listenAddress)
    .action(lazyAction(() => import('./commands/controller.ts')));
  const manifests = program
    .command('manifests')
    .description('print the manifests that install the controllers')
    .addOption(namespaceOption('where the controllers run').default('tideway-system'))
    .option('--crds', 'print the CustomResourceDefinitions alone')
    .option('--image <image>', 'the image built from the Dockerfile', `tideway:${manifest.version}`)
    .action(lazyAction(() => import('./commands/manifests.ts')));
  for (const command of [controller, manifests]) for (const option of sharedOptions()) command.addOption(option);
  program
    .command('render-for-controller', { hidden: true })
    .action(async () => (await import('../controllers/synthesis/render-server.ts')).serveRender());
  program
    .command('import')
    .description("convert the objects of Argo CD, Flux, Eno or Grove to Tideway's")
    .argument('<path...>', 'files or folders; - is standard input')
    .action(lazyAction(() => import('./commands/import.ts')));
}

function listenAddress(text: string): ListenAddress {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) throw new InvalidArgumentError('Write :8080 or 127.0.0.1:8080.');
  return { host: host || undefined, port: Number(port) };
}
