import { healthOfFiles } from '../../app/health.ts';
import { passes } from '../../readiness/readiness.ts';
import { healthJson, healthLines } from '../../report/health.ts';
import type { FormatFlag, InputFlags } from '../options/flags.ts';
import { printResult } from '../terminal/output.ts';

export async function run(flags: FormatFlag & Pick<InputFlags, 'rules'> & { filename: string[] }): Promise<number> {
  const verdicts = await healthOfFiles(flags.filename, flags.rules);
  printResult(flags, healthJson(verdicts), (colours) => healthLines(verdicts, colours));
  return verdicts.every(passes) ? 0 : 1;
}
