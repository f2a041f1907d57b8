import type { Command } from 'commander';
import { formatOption, namespaceOption, runs, withInput } from './options/common.ts';

export function defineFetch(program: Command): void {
  withInput(program.command('fetch'))
    .summary('cache the remote charts and repositories that the input refers to')
    .description(
      'Download the charts, chart dependencies, git sources and Kustomize bases that the input refers to, ' +
        'at any depth, into the cache. `check` reads them from there and never uses the network.',
    )
    .argument('<paths...>', 'files, folders, charts or overlays')
    .addOption(namespaceOption('the namespace of objects that name none').default('default'))
    .addOption(formatOption())
    .action(runs(() => import('./commands/fetch.ts')));
}
