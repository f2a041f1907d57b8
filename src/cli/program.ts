import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };

export function createProgram(): Command {
  const program = new Command('tideway').description(manifest.description).version(manifest.version).exitOverride();
  program.showHelpAfterError('(add --help for usage)');
  return program;
}
