import { check } from '../../check/check.ts';
import { loadInput } from '../../load/input.ts';
import { shippedRules } from '../../load/rule-files.ts';
import type { Phase } from '../../model/graph.ts';
import { throwIfAny } from '../../model/problem.ts';
import type { DeployerName } from '../../model/stack.ts';
import { chainLines } from '../../report/chain.ts';
import { checkJson } from '../../report/findings-json.ts';
import { coloursFor } from '../../report/terminal.ts';
import type { FormatFlag, InputFlags } from '../options.ts';
import { printJson, printLines } from '../output.ts';

interface Flags extends InputFlags, FormatFlag {
  readonly namespace: string;
  readonly as?: DeployerName;
  readonly phase?: Phase;
}

export async function run(paths: string[], flags: Flags): Promise<number> {
  const { root, config, settings, remarks } = await loadInput({ ...flags, paths, follow: true });
  throwIfAny(remarks.problems);
  const phases = flags.phase && [flags.phase];
  const result = check(root, { rules: [...shippedRules(), ...config.rules], settings, phases });
  if (flags.format === 'json') printJson(checkJson(result, remarks.unread));
  else {
    for (const { kind, code, message, chain, isLoop } of result.findings) {
      printLines([`${kind}[${code}]: ${message}`, '', ...chainLines(chain, isLoop, coloursFor(process.stdout)), '']);
    }
  }
  const fails = result.findings.some(
    ({ kind, phase }) => kind === 'deadlock' || (kind === 'race' && (phase !== 'teardown' || phases)),
  );
  return fails ? 1 : 0;
}
