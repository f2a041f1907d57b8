import { InvalidArgumentError, Option, type Command } from 'commander';
import type { DeployerChoice } from '../app/check.ts';
import { didYouMean } from '../model/spelling.ts';
import { DEPLOYER_NAMES, type DeployerName } from '../model/stack.ts';
import { formatOption, lazyAction, namespaceOption, reportOption, withInput } from './options/common.ts';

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

/** The commands that need no cluster. */
export function defineCheckCommands(program: Command): void {
  withInput(program.command('check'))
    .description('find install and teardown deadlocks, with no cluster')
    .argument('[path...]', 'files, folders, charts or overlays; - is standard input', ['.'])
    .option(
      '--as <deployer>',
      `${DEPLOYER_NAMES.join(', ')}; also helm@3, argocd@3.3 (default: detected)`,
      deployerChoice,
    )
    .addOption(new Option('--phase <phase>', 'check this phase alone').choices(['install', 'update', 'teardown']))
    .option('--against <ref>', 'compare with a git ref or a folder, and check the update from it')
    .option('--strict', 'also fail on a teardown race, and on anything unread')
    .option('--baseline <file>', 'do not fail on the findings in this file')
    .option('--update-baseline', "write today's findings to the baseline file")
    .option('--no-wait', 'Helm is run without --wait')
    .option('--wait-for-jobs', 'Helm is run with --wait-for-jobs')
    .option('--verbose', 'draw every finding in full, and list every assumption')
    .addOption(namespaceOption('where objects that name no namespace go').default('default'))
    .addOption(reportOption())
    .addOption(formatOption('sarif', 'github', 'markdown'))
    .action(lazyAction(() => import('./commands/check.ts')));
  program
    .command('explain')
    .description('describe a finding')
    .argument('[code]', 'the code in its brackets; with none, all codes are listed')
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/explain.ts')));
  withInput(program.command('graph'))
    .description('print the order of one phase as Mermaid or DOT')
    .argument('[path...]', 'files, folders, charts or overlays; - is standard input', ['.'])
    .option('--as <deployer>', 'the deployer, as for check (default: detected)', deployerChoice)
    .addOption(new Option('--phase <phase>', 'the phase to draw').choices(['install', 'teardown']).default('install'))
    .option('--no-wait', 'Helm is run without --wait')
    .option('--wait-for-jobs', 'Helm is run with --wait-for-jobs')
    .addOption(namespaceOption('where objects that name no namespace go').default('default'))
    .addOption(new Option('--format <format>', 'the form of the result').choices(['mermaid', 'dot']).default('mermaid'))
    .action(lazyAction(() => import('./commands/graph.ts')));
  withInput(program.command('fetch'))
    .summary('cache the remote charts and repositories that the input refers to')
    .description(
      'Download the charts, chart dependencies, git sources and Kustomize bases that the input refers to, ' +
        'at any depth, into the cache. `check` reads them from there and never uses the network.',
    )
    .argument('<paths...>', 'files, folders, charts or overlays')
    .addOption(namespaceOption('the namespace of objects that name none').default('default'))
    .addOption(formatOption())
    .action(lazyAction(() => import('./commands/fetch.ts')));
}
