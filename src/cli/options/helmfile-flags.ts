import type { Command } from 'commander';
import { repeated } from './repeated.ts';

/** The flags that mean what they mean to helmfile. */
export function withHelmfileFlags(command: Command): Command {
  return command
    .option('-e, --environment <name>', 'the environment of a helmfile (default: $HELMFILE_ENVIRONMENT, or default)')
    .option('-l, --selector <labels>', "only a helmfile's releases with these labels; may be repeated", repeated);
}
