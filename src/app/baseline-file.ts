import * as v from 'valibot';
import type { KnownFaults } from '../check/findings/accepted.ts';
import { kindOfPath, readText } from '../load/files/files.ts';
import { replaceFile } from '../load/files/replace-file.ts';
import { LoadMessages } from '../load/result/result.ts';
import { parseValue } from '../load/yaml/documents.ts';
import { InputError, throwIfAny } from '../model/problem.ts';

const Baseline = v.object({ version: v.literal(1), deadlock: v.array(v.string()), race: v.array(v.string()) });

export function readBaseline(file: string): KnownFaults {
  if (!kindOfPath(file))
    throw new InputError([{ file, message: 'there is no such baseline; --update-baseline writes one' }]);
  const messages = new LoadMessages();
  const text = readText(file, messages, file);
  throwIfAny(messages.problems);
  const parsed = v.safeParse(Baseline, parseValue(text ?? ''));
  if (!parsed.success) throw new InputError([{ file, message: 'it is not a baseline that --update-baseline wrote' }]);
  return parsed.output;
}

export function writeBaseline(file: string, { deadlock, race }: KnownFaults): void {
  // A mistyped path must not overwrite a file that is not a baseline.
  if (kindOfPath(file)) readBaseline(file);
  replaceFile(file, `${JSON.stringify({ version: 1, deadlock, race }, undefined, 2)}\n`);
}
