import { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import type { Advice } from '../../model/advice.ts';
import { shortened } from '../../model/phrases.ts';
import { InputError, messageOf } from '../../model/problem.ts';

const LONGEST_MESSAGE = 2000;
const MOST_PROBLEMS = 10;

export function errorMessagesOf(error: unknown): string[] {
  let messages = [messageOf(error)];
  if (error instanceof InputError) {
    messages = error.problems.map(({ file, line, message }) =>
      file ? `${file}${line ? `:${line}` : ''}: ${message}` : message,
    );
  } else if (error instanceof Deadlocked) {
    messages = error.loops.map(
      (loop) => `The ${error.phase} would deadlock: ${loop.map(({ text }) => text).join('; ')}`,
    );
  }
  return messages.slice(0, MOST_PROBLEMS).map(statusMessage);
}

/** Advice names the fields of a Composition, where the CLI has flags. */
export function adviseFields(advice: Advice): string {
  switch (advice.code) {
    case 'adopt':
      return 'set spec.adopt';
    case 'allow-delete':
      return `Add ${advice.kinds.join(',')} to spec.allowDelete`;
    case 'allow-empty':
      return 'Set spec.allowEmpty if the Composition is to have none.';
    case 'force':
      return 'Delete those';
    case 'destination':
      return 'A Composition writes to one cluster.';
    case 'root':
      return '';
  }
}

/** Cuts a message to a length that fits a status or an Event. */
export function statusMessage(message: string): string {
  return shortened(message, LONGEST_MESSAGE);
}
