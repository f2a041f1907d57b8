import { InvalidArgumentError } from 'commander';
import { outputFile } from './flags.ts';

export const CI_FORMATS = ['sarif', 'code-scanning', 'github', 'markdown'] as const;
const FORMATS = ['text', 'json', ...CI_FORMATS] as const;

export type CheckFormat = (typeof FORMATS)[number];

export interface CheckOutput {
  readonly format: CheckFormat;
  readonly file: string;
}

/** Parses one `--output FORMAT=FILE`. */
export function checkOutputs(text: string, earlier: CheckOutput[] = []): CheckOutput[] {
  const [, name, file] = /^([^=]*)=(.+)$/s.exec(text) ?? [];
  const format = FORMATS.find((known) => known === name);
  if (!format || !file) throw new InvalidArgumentError(`Write FORMAT=FILE, with one of ${FORMATS.join(', ')}.`);
  if (/\.ya?ml$/i.test(file)) throw new InvalidArgumentError('No format is YAML, and that may be a manifest.');
  return [...earlier, { format, file: outputFile(file) }];
}
