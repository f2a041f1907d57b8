import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { defineCompletion } from './completion.ts';
import { defineCheck } from './define-check.ts';
import { defineController } from './define-controller.ts';
import { defineDayTwo } from './define-day-two.ts';
import { defineFetch } from './define-fetch.ts';
import { defineStack } from './define-stack.ts';
import { defineView } from './define-view.ts';
import { defineWhy } from './define-why.ts';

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
