import { withClients } from '../../app/connect.ts';
import { requestFromSource } from '../../app/request.ts';
import { planStack, rejectionsIn, type Preview } from '../../engine/diff/preview.ts';
import { planJson, planLines, rejectionJson, rejectionLines } from '../../report/plan.ts';
import { warningLines } from '../../report/run.ts';
import { coloursFor } from '../../report/text-format.ts';
import { sourceOf, type ChangeFlags, type StackFlags } from '../options/stack.ts';
import { printJson, printLines, printWarning } from '../terminal/output.ts';
import { printRefusal } from '../terminal/run-operation.ts';

const CHANGES_PENDING = 3;

type Flags = StackFlags & ChangeFlags & { readonly exitCode?: boolean; readonly force?: boolean };

export function run(name: string, flags: Flags): Promise<number> {
  return withClients(flags, async (site, namespace) => {
    const id = { namespace, name };
    const { request, warnings } = await requestFromSource(site, id, sourceOf(id, flags), flags);
    warnings.forEach(printWarning);
    return planStack(site, { ...request, force: flags.force }, flags).then(
      (preview) => printPreview(preview, flags),
      (error) => printRefusal(error, request.id, flags),
    );
  });
}

function printPreview(preview: Preview, { format, exitCode }: Flags): number {
  const rejected = rejectionsIn(preview);
  const result = rejected.length > 0 ? 'refused' : preview.steps.length > 0 ? 'changes' : 'unchanged';
  const colours = coloursFor(process.stdout);
  if (format === 'json') printJson({ ...planJson(preview), result, findings: rejectionJson(rejected) });
  else {
    for (const warning of preview.prepared.warnings)
      console.error(warningLines(warning, coloursFor(process.stderr)).join('\n'));
    printLines([...planLines(preview, colours), ...rejectionLines(rejected, colours)]);
  }
  return result === 'refused' ? 1 : result === 'changes' && exitCode ? CHANGES_PENDING : 0;
}
