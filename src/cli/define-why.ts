import type { Command } from 'commander';
import { formatOption, namespaceOption, repeated, runs, withConnection } from './options/common.ts';
import { withDestinations } from './options/stack.ts';

export function defineWhy(program: Command): void {
  withDestinations(withConnection(program.command('why')))
    .description('say why something is stuck, down to the root cause; it only reads')
    .argument('<target>', 'a stack by its name, or any live object as KIND/NAME or KIND/NAMESPACE/NAME')
    .addOption(namespaceOption('its namespace (default: that of the context)'))
    .option('--rules <file>', 'a rule file, besides the tideway.yaml in this folder; may be repeated', repeated)
    .addOption(formatOption())
    .action(runs(() => import('./commands/why.ts')));
}
