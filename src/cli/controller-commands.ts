import { InvalidArgumentError, type Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import type { ListenAddress } from '../controller-runtime/health-endpoints.ts';
import { lazyAction, namespaceOption, withConnection } from './options/common.ts';
import { sharedOptions } from './options/controller.ts';

export function defineControllerCommands(program: Command): void {
  const controller = withConnection(program.command('controller'))
    .description('run the controllers')
    .addOption(namespaceOption('the namespace of the Lease (default: that of the context)'))
    .option('--no-leader-elect', 'take no Lease; safe only if no other controller serves the same objects')
    .option('--listen <[host]:port>', 'serve /healthz, /readyz and /metrics there', listenAddress)
    .action(lazyAction(() => import('./commands/controller.ts')));
  const manifests = program
    .command('manifests')
    .description('print what installs the controllers')
    .addOption(namespaceOption('where the controllers run').default('tideway-system'))
    .option('--crds', 'print the CustomResourceDefinitions alone')
    .option('--image <image>', 'the image built from the Dockerfile', `tideway:${manifest.version}`)
    .action(lazyAction(() => import('./commands/manifests.ts')));
  for (const command of [controller, manifests]) for (const option of sharedOptions()) command.addOption(option);
  program
    .command('render-for-controller', { hidden: true })
    .action(lazyAction(() => import('./commands/render-for-controller.ts')));
  program
    .command('import')
    .description("print other tools' objects as Tideway's")
    .argument('<path...>', 'files or folders; - is standard input')
    .action(lazyAction(() => import('./commands/import.ts')));
}

function listenAddress(text: string): ListenAddress {
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) throw new InvalidArgumentError('Write :8080 or 127.0.0.1:8080.');
  return { host: host || undefined, port: Number(port) };
}
