import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { installFromCondaForge } from '../control-plane/programs.ts';

export const OLDEST_KUBERNETES = '1.30';
const PREFIX = resolve('.tools', 'release');
/** The folder of the oldest Kubernetes, the newest Node.js, actionlint and the shells. */
export const TOOLS = join(PREFIX, 'bin');

export function installTools(): void {
  if (existsSync(TOOLS)) return;
  const packages = [`kubernetes-server=${OLDEST_KUBERNETES}`, 'nodejs', 'actionlint', 'shellcheck', 'zsh', 'fish'];
  const failure = installFromCondaForge(PREFIX, packages);
  if (failure) throw new Error(`The tests of a release need ${packages.join(', ')} from conda-forge, and ${failure}.`);
}
