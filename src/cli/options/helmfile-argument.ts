// A command that is given a helmfile needs no stack name.
import type { Command } from 'commander';
import { isStackName, STACK_NAME_RULE } from '../../app/stack-name.ts';
import { repeated } from './repeated.ts';

interface Given {
  readonly filename?: string[];
  readonly environment?: string;
}

export const OR_HELMFILE = 'or a helmfile (default: named after the helmfile that -f gives)';

/** For a command that reads no source, and takes a helmfile only to know the stack's name. */
function withNamingFlags(command: Command): Command {
  return command
    .option('-f, --filename <helmfile>', 'the helmfile that the stack was applied from with no name', repeated)
    .option('-e, --environment <name>', 'its environment (default: $HELMFILE_ENVIRONMENT, or default)');
}

export interface Naming {
  /** The command renders what -f names. */
  readonly readsSource?: boolean;
  readonly isOptional?: boolean;
  /** The argument may be something other than a stack's name. */
  readonly takesAnything?: boolean;
}

/** Before the command runs, this makes its first argument the stack's name. */
export function naming(command: Command, { readsSource, isOptional, takesAnything }: Naming = {}): Command {
  return (readsSource ? command : withNamingFlags(command)).hook('preAction', async () => {
    const { filename, environment } = command.opts<Given>();
    const [argument] = command.processedArgs as (string | undefined)[];
    const [path, other] = filename ?? (argument === undefined ? [] : [argument]);
    if (filename && argument !== undefined && !readsSource) command.error('error: give either a name or -f, not both');
    const derives = path !== undefined && other === undefined && !(filename && argument !== undefined);
    // `delete shop` means that stack, whatever a folder of that name holds.
    const isName = !readsSource && environment === undefined && /^[a-z0-9-]+$/.test(argument ?? '');
    const helmfiles = derives && !isName ? await import('../../app/helmfile-name.ts') : undefined;
    const helmfile = helmfiles?.helmfileAt(path!);
    if (helmfiles && helmfile !== undefined) {
      command.processedArgs[0] = helmfiles.stackNameFor(helmfile, environment);
      command.setOptionValue('filename', [helmfile]).setOptionValue('isNameDerived', true);
    } else if (argument === undefined) {
      if (filename && !readsSource) command.error(`error: ${path} is not a helmfile; give the stack's name`);
      if (!isOptional) command.error(`error: missing required argument '${command.registeredArguments[0]!.name()}'`);
    } else if (!takesAnything && !isStackName(argument)) {
      command.error(`error: command-argument value '${argument}' is invalid for argument 'name'. ${STACK_NAME_RULE}`);
    } else if (readsSource && !filename) {
      command.error("error: required option '-f, --filename <path>' not specified");
    }
  });
}

/** Lets -f name the paths of a command that takes them as arguments. */
export function withPathFlag(command: Command, isRequired: boolean): Command {
  return command
    .option('-f, --filename <path>', 'a path, as for apply; may be repeated', repeated)
    .hook('preAction', () => {
      const paths = command.processedArgs[0] as string[];
      paths.push(...(command.opts<Given>().filename ?? []));
      if (isRequired && paths.length === 0) command.error("error: missing required argument 'path'");
    });
}
