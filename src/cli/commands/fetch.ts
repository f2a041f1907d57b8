import { checkedInput } from '../../app/check.ts';
import { kindOfPath } from '../../load/files/files.ts';
import { loadInputs } from '../../load/input.ts';
import { download, downloadPinned } from '../../load/remote/download.ts';
import { PinnedSources } from '../../load/remote/pinned-sources.ts';
import { describeRemote, pinnedPathOf, whyNotFetched, type Remote } from '../../load/remote/remote.ts';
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
  const options = checkedInput(paths, flags);
  const pinned = new PinnedSources(options, false);
  const obeyingPin = async (remote: Remote): Promise<Outcome['status']> => {
    const pin = pinned.pinOf(remote);
    if (!pin) return download(remote);
    if (kindOfPath(pinnedPathOf(remote, pin))) return 'cached';
    await downloadPinned(remote, pin);
    return 'fetched';
  };
  const fetchOne = async (remote: Remote): Promise<string | undefined> => {
    const source = describeRemote(remote);
    const outcome = await obeyingPin(remote).then(
      (status): Outcome => ({ source, status }),
      (error: unknown): Outcome => ({ source, status: 'failed', error: whyNotFetched(error) }),
    );
    sources.push(outcome);
    if (flags.format === 'text')
      printLines([plain([`${outcome.status.padEnd(7)} ${source}`, outcome.error].filter(Boolean).join(': '))]);
    if (outcome.error !== undefined) throw new UnreadSource(FAILED, outcome.error);
    return pinned.pathOf(remote);
  };
  const inputs = await loadInputs(options, fetchOne);
  throwIfAny(inputs.flatMap(({ messages }) => messages.problems));
  for (const { code, message } of inputs.flatMap(({ messages }) => messages.unread))
    if (code !== FAILED) printWarning(message);
  if (flags.format === 'json') printJson({ sources: sources.sort((a, b) => compareText(a.source, b.source)) });
  else if (sources.length === 0) printLines(['There is nothing to fetch.']);
  return sources.some(({ status }) => status === 'failed') ? 1 : 0;
}
