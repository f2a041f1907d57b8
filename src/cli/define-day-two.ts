import { Argument, InvalidArgumentError, type Command } from 'commander';
import { runs } from './options/common.ts';
import { stackCommand, withChange, withForce, withPruning, withRun } from './options/stack.ts';

export function defineDayTwo(program: Command): void {
  withForce(withChange(stackCommand(program, 'plan')))
    .description('show what apply would change, and in what order; write nothing')
    .option('--exit-code', 'exit with 3 if changes are pending')
    .action(runs(() => import('./commands/plan.ts')));
  stackCommand(program, 'history')
    .description("list a stack's revisions")
    .action(runs(() => import('./commands/history.ts')));
  withRun(withPruning(stackCommand(program, 'rollback')))
    .description('bring back an earlier revision, after showing what that changes')
    .addArgument(new Argument('[revision]', 'by default, the last that was ready before this one').argParser(revision))
    .action(runs(() => import('./commands/rollback.ts')));
  stackCommand(program, 'forget')
    .description("drop a stack's ledger, and leave its objects running")
    .option('-y, --yes', 'do not ask')
    .action(runs(() => import('./commands/forget.ts')));
}

function revision(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Name a revision that `tideway history` lists.');
  return Number(text);
}
