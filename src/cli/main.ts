import { CommanderError } from 'commander';
import { InputError, messageOf } from '../model/problem.ts';
import { plain } from '../report/text-format.ts';
import { createProgram } from './program.ts';
import { printProblems } from './terminal/output.ts';

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
});

createProgram(/kubectl-tideway$/.test(process.argv[1]!) ? 'kubectl tideway' : 'tideway')
  .parseAsync()
  .catch(fail);

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else if (error instanceof InputError) {
    printProblems(error.problems);
    process.exitCode = 2;
  } else {
    console.error(process.env.TIDEWAY_DEBUG ? error : `error: ${plain(messageOf(error))}`);
    process.exitCode = 1;
  }
}
