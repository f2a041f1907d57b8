import { loadInputs } from '../../load/input.ts';
import { download, whyNotFetched } from '../../load/remote/download.ts';
import { describeRemote, type Remote } from '../../load/remote/remote.ts';
import { UnreadSource } from '../../load/result/result.ts';
import { compareText } from '../../model/collections.ts';
import { throwIfAny } from '../../model/problem.ts';
import { plain } from '../../report/text-format.ts';
import type { FormatFlag, InputFlags } from '../options/flags.ts';
import { printJson, printLines, printWarning } from '../terminal/output.ts';

const FAILED = 'fetch-failed';

type Flags = InputFlags & FormatFlag & { readonly namespace: string };

interface Outcome {
  readonly source: string;
  readonly status: 'fetched' | 'cached' | 'failed';
  readonly error?: string;
}

export async function run(paths: string[], flags: Flags): Promise<number> {
  const sources: Outcome[] = [];
  const fetchOne = async (remote: Remote): Promise<void> => {
    const source = describeRemote(remote);
    const outcome = await download(remote).then(
      (status): Outcome => ({ source, status }),
      (error: unknown): Outcome => ({ source, status: 'failed', error: whyNotFetched(error) }),
    );
    sources.push(outcome);
    if (flags.format === 'text')
      printLines([plain([`${outcome.status.padEnd(7)} ${source}`, outcome.error].filter(Boolean).join(': '))]);
    if (outcome.error !== undefined) throw new UnreadSource(FAILED, outcome.error);
  };
  const inputs = await loadInputs({ ...flags, paths, follow: true, lenient: true }, fetchOne);
  throwIfAny(inputs.flatMap(({ messages }) => messages.problems));
  for (const { code, message } of inputs.flatMap(({ messages }) => messages.unread))
    if (code !== FAILED) printWarning(message);
  if (flags.format === 'json') printJson({ sources: sources.sort((a, b) => compareText(a.source, b.source)) });
  else if (sources.length === 0) printLines(['There is nothing to fetch.']);
  return sources.some(({ status }) => status === 'failed') ? 1 : 0;
}
