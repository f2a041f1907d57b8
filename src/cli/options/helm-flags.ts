// Helm's words for what Tideway does. docs/helm.md lists them.
import { Option, type Command } from 'commander';
import { InputError } from '../../model/problem.ts';

/** A hidden flag that sets others. Its name may include a value, as `--dry-run=server` does. */
function synonym(flag: string, meaning: object): Option {
  return new Option(flag).implies(meaning).hideHelp();
}

function withOptions(command: Command, options: readonly Option[]): Command {
  return options.reduce((each, option) => each.addOption(option), command);
}

/** Accepts flags that ask for what the command does anyway. */
export function accepting(command: Command, ...flags: string[]): Command {
  return withOptions(
    command,
    flags.map((flag) => new Option(flag).hideHelp()),
  );
}

export function withKubeContext(command: Command): Command {
  command.on('option:kube-context', (name: string) => command.setOptionValueWithSource('context', name, 'cli'));
  return accepting(command, '--kube-context <name>');
}

export function withNoHooks(command: Command, description: string): Command {
  return command.option('--skip-hooks', description).addOption(synonym('--no-hooks', { skipHooks: true }));
}

/** The flags that give `Shortcuts`. */
export function withShortcuts(command: Command): Command {
  return withOptions(withNoHooks(command, 'run no hooks; also --no-hooks'), [
    new Option('--wait').hideHelp(),
    new Option('--no-wait', 'keep the order of writes and hooks, and do not wait for workloads'),
    ...['true', 'watcher', 'legacy'].map((value) => synonym(`--wait=${value}`, { wait: true })),
    ...['false', 'hookOnly'].map((value) => synonym(`--wait=${value}`, { wait: false })),
    new Option('--wait-for-jobs').hideHelp(),
  ]);
}

/** For `plan` and `apply`, which take the flags of `helm upgrade --install`. */
export function withUpgradeFlags(command: Command): Command {
  const rerun = new Option('--rerun-hooks', 'make a new revision and run its hooks, even if nothing has changed');
  withOptions(withShortcuts(command), [rerun.conflicts('skipHooks'), synonym('--take-ownership', { adopt: true })]);
  return accepting(command, '--create-namespace', '-i, --install');
}

export function withApplyFlags(command: Command): Command {
  const atomic = new Option('--atomic', 'as --rollback-on-failure, and delete a first install that fails');
  return withOptions(command, [
    atomic.implies({ rollbackOnFailure: true }),
    new Option('--dry-run', 'do what `plan` does'),
    ...['server', 'client', 'true'].map((value) => synonym(`--dry-run=${value}`, { dryRun: true })),
  ]);
}

const APPLY = 'tideway apply NAME -f CHART --values FILE';

/** Answers the commands of Helm and helmfile, and their -o, with the counterparts. */
export function defineHelmHints(program: Command): void {
  const counterparts = {
    install: `use \`${APPLY}\`, which installs or upgrades`,
    upgrade: `use \`${APPLY}\`, which installs or upgrades`,
    sync: 'use `tideway apply -f helmfile.yaml`',
    destroy: 'use `tideway delete`',
    diff: 'use `tideway plan NAME -f PATH`',
    lint: 'use `tideway check`',
    version: 'use `tideway --version`',
    template: 'use `helm template`, or `tideway plan NAME -f CHART` to see what would change',
    repo: 'use `helm repo`. Tideway reads the repositories that it has added',
  };
  for (const [name, counterpart] of Object.entries(counterparts)) {
    const command = program.command(name, { hidden: true }).allowUnknownOption().allowExcessArguments();
    command.helpOption(false).action(() => {
      throw new InputError(`There is no command ${name}: ${counterpart}.`);
    });
  }
  for (const command of program.commands.filter(({ options }) => options.some(({ long }) => long === '--format'))) {
    accepting(command, '-o [format]').on('option:o', () => command.error('error: there is no -o: use --format'));
  }
}
