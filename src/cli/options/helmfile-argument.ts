// A command that is given a helmfile needs no stack name. These hooks put the name into its first argument.
import type { Command } from 'commander';
import { isStackName, STACK_NAME_RULE } from '../../app/stack-name.ts';
import { repeated } from './repeated.ts';

interface Given {
  readonly argument?: string;
  readonly filename?: string[];
  readonly environment?: string;
}

export const OR_HELMFILE = 'or a helmfile (default: named after the helmfile that -f gives)';

/** For a command that renders what -f names. */
export function namingSource(command: Command): Command {
  return command.hook('preAction', async () => {
    if (await nameAfterHelmfile(command)) return;
    requireArgument(command);
    checkName(command);
    if (!givenTo(command).filename) command.error("error: required option '-f, --filename <path>' not specified");
  });
}

/** For a command that takes a helmfile only to know the stack's name. Any other argument must pass the checks. */
export function naming(command: Command, checks = [requireArgument, checkName]): Command {
  return command
    .option('-f, --filename <helmfile>', 'the helmfile that the stack was applied from with no name', repeated)
    .option('-e, --environment <name>', 'its environment (default: $HELMFILE_ENVIRONMENT, or default)')
    .hook('preAction', async () => {
      const { argument, filename, environment } = givenTo(command);
      if (filename && argument !== undefined) command.error('error: give either a name or -f, not both');
      // `delete shop` means that stack, whatever a folder of that name holds.
      const isName = environment === undefined && /^[a-z0-9-]+$/.test(argument ?? '');
      if (!isName && (await nameAfterHelmfile(command))) return;
      if (filename) command.error(`error: ${filename.join(' with ')} is not a helmfile; give the stack's name`);
      for (const check of checks) check(command);
    });
}

export function requireArgument(command: Command): void {
  if (givenTo(command).argument !== undefined) return;
  command.error(`error: missing required argument '${command.registeredArguments[0]!.name()}'`);
}

export function checkName(command: Command): void {
  const { argument } = givenTo(command);
  if (argument === undefined || isStackName(argument)) return;
  command.error(`error: command-argument value '${argument}' is invalid for argument 'name'. ${STACK_NAME_RULE}`);
}

/** Says whether the argument and -f name one path between them, and that is a helmfile. */
async function nameAfterHelmfile(command: Command): Promise<boolean> {
  const { argument = [], filename = [], environment } = givenTo(command);
  const paths = filename.concat(argument);
  if (paths.length !== 1) return false;
  const { helmfileAt, stackNameFor } = await import('../../app/helmfile-name.ts');
  const helmfile = helmfileAt(paths[0]!);
  if (helmfile === undefined) return false;
  command.processedArgs[0] = stackNameFor(helmfile, environment);
  command.setOptionValue('filename', [helmfile]).setOptionValue('isNameDerived', true);
  return true;
}

function givenTo(command: Command): Given {
  return { ...command.opts<Given>(), argument: command.processedArgs[0] as string | undefined };
}

/** Lets -f name the paths of a command that takes them as arguments. */
export function withPathFlag(command: Command, isRequired = false): Command {
  return command
    .option('-f, --filename <path>', 'the same as a path argument; may be repeated', repeated)
    .hook('preAction', () => {
      const paths = command.processedArgs[0] as string[];
      paths.push(...(command.opts<Given>().filename ?? []));
      if (isRequired && paths.length === 0) command.error("error: missing required argument 'path'");
    });
}
