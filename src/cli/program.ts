import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { defineCheck } from './check-commands.ts';
import { defineCompletion } from './completion.ts';
import { defineDayTwo } from './define-day-two.ts';
import { defineFetch } from './define-fetch.ts';
import { defineView } from './define-view.ts';
import { defineWhy } from './define-why.ts';
import { defineController } from './options/controller.ts';
import { defineStack } from './options/stack.ts';

export function createProgram(name = 'tideway'): Command {
  const program = new Command(name).description(manifest.description).version(manifest.version).exitOverride();
  // A command may have a --version of its own.
  program.enablePositionalOptions();
  program.showHelpAfterError('(add --help for usage)');
  defineCheck(program);
  defineStack(program);
  defineDayTwo(program);
  defineWhy(program);
  defineView(program);
  defineFetch(program);
  defineController(program);
  defineCompletion(program);
  return program;
}
