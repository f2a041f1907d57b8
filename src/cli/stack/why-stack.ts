import { explain, withDiagnoses } from '../../engine/explain.ts';
import { explanationJson, explanationLines } from '../../report/run.ts';
import { coloursFor } from '../../report/terminal.ts';
import type { StackFlags } from '../define-stack.ts';
import { printJson, printLines } from '../output.ts';
import { findStanding } from './find.ts';
import { atSite } from './site.ts';

export function explainStack(name: string, flags: StackFlags): Promise<number> {
  return atSite(flags, async (site, namespace) => {
    const standing = await findStanding(site, { namespace, name });
    const { status, prepared } = standing;
    const explanation = status === 'Ready' ? { holdups: [] } : await withDiagnoses(site, prepared, explain(standing));
    const revision = prepared.revision.number;
    if (flags.format === 'json')
      printJson({ name, namespace, status, revision, holdups: explanationJson(explanation) });
    else
      printLines([
        `${name} is ${status} at revision ${revision}.`,
        ...explanationLines(explanation, coloursFor(process.stdout)),
      ]);
    return status === 'Ready' ? 0 : 1;
  });
}
