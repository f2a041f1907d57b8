import { InvalidArgumentError, Option, type Command } from 'commander';
import { deployerChoice } from './check-commands.ts';
import { namespaceOption, runs, withConnection, withInput } from './options/common.ts';
import { withDestinations } from './options/stack.ts';

export function defineView(program: Command): void {
  withInput(program.command('graph'))
    .description('print the order of one phase as Mermaid or DOT')
    .argument('[path...]', 'files, folders, charts or overlays; - is standard input', ['.'])
    .option('--as <deployer>', 'the deployer, as for check (default: detected)', deployerChoice)
    .addOption(new Option('--phase <phase>', 'the phase to draw').choices(['install', 'teardown']).default('install'))
    .option('--no-wait', 'Helm is run without --wait')
    .option('--wait-for-jobs', 'Helm is run with --wait-for-jobs')
    .addOption(namespaceOption('where objects that name no namespace go').default('default'))
    .addOption(new Option('--format <format>', 'the form of the result').choices(['mermaid', 'dot']).default('mermaid'))
    .action(runs(() => import('./commands/graph.ts')));
  withDestinations(withConnection(program.command('ui')))
    .description("serve a live, read-only page of a cluster's stacks, Compositions and pod cliques")
    .addOption(namespaceOption('show this namespace alone (default: all)'))
    .addOption(new Option('--port <number>', 'the port on 127.0.0.1').argParser(port).default(0, 'any free one'))
    .action(runs(() => import('./commands/ui.ts')));
}

function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Write a number up to 65535.');
  return Number(text);
}
