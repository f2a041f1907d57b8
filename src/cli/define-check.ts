import { Option, type Command } from 'commander';
import { DEPLOYER_NAMES } from '../model/stack.ts';
import { formatOption, namespaceOption, runs, withInput } from './options.ts';

export function defineCheck(program: Command): void {
  withInput(program.command('check'))
    .description('find install and teardown deadlocks, with no cluster')
    .argument('[path...]', 'files or folders; - is standard input', ['.'])
    .addOption(new Option('--as <deployer>', 'the deployer (default: detected)').choices(DEPLOYER_NAMES))
    .addOption(new Option('--phase <phase>', 'check this phase alone').choices(['install', 'teardown']))
    .addOption(namespaceOption('where objects that name no namespace go').default('default'))
    .addOption(formatOption())
    .action(runs(() => import('./commands/check.ts')));
}
