import { Deadlocked } from '../../engine/prepare/prepared.ts';
import { InputError, messageOf } from '../../model/problem.ts';

const LONGEST_MESSAGE = 2000;
const MOST_PROBLEMS = 10;

/** The engine and the loader advise on flags and commands, where a Composition has fields. */
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/pass --adopt/g, 'set spec.adopt'],
  [/Pass --allow-delete ([\w,]*\w)/g, 'Add $1 to spec.allowDelete'],
  [/Pass --allow-empty if the stack/g, 'Set spec.allowEmpty if the Composition'],
  [/Pass --force to delete it with them, or/g, 'Delete those, or'],
  [/Say which context that is with --destination \S+/g, 'A Composition writes to one cluster.'],
  [/; give the repository's folder with --root/g, ''],
];

/** For a status or an Event. */
export function reworded(message: string): string {
  const text = ADVICE.reduce((result, [flag, field]) => result.replace(flag, field), message);
  return text.length > LONGEST_MESSAGE ? `${text.slice(0, LONGEST_MESSAGE)}…` : text;
}

/** One message for each fault that an error stands for. */
export function faultsIn(error: unknown): string[] {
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
  return messages.slice(0, MOST_PROBLEMS).map(reworded);
}
