import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { defineCheckCommands } from './check-commands.ts';
import { defineCompletion } from './completion.ts';
import { defineControllerCommands } from './controller-commands.ts';
import { defineStackCommands } from './stack-commands.ts';

export function createProgram(name = 'tideway'): Command {
  const program = new Command(name).description(manifest.description).version(manifest.version).exitOverride();
  // A command may have a --version of its own.
  program.enablePositionalOptions();
  program.showHelpAfterError('(add --help for usage)');
  defineCheckCommands(program);
  defineStackCommands(program);
  defineControllerCommands(program);
  defineCompletion(program);
  return program;
}
