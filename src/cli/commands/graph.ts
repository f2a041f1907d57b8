import { checkPaths, type CheckPathsOptions } from '../../app/check.ts';
import { InputError } from '../../model/problem.ts';
import { dotLines, mermaidLines } from '../../report/diagram.ts';
import { checkReport } from '../../web/data/check-report.ts';
import { diagramOf } from '../../web/data/diagram.ts';
import { printLines, printWarning } from '../terminal/output.ts';

export async function run(
  paths: string[],
  flags: CheckPathsOptions & { readonly format: 'mermaid' | 'dot' },
): Promise<number> {
  const review = await checkPaths(paths, { ...flags, useCiValues: false });
  const { pictures, findings } = checkReport(review, paths.join(' '));
  if (pictures.length > 1) {
    const labels = pictures.map(({ input }) => input).join(', ');
    throw new InputError(`a graph shows one entry point, and there are ${pictures.length}. Name one of: ${labels}`);
  }
  for (const { message } of review.unread) printWarning(message);
  printLines((flags.format === 'dot' ? dotLines : mermaidLines)(diagramOf(pictures[0]!, findings)));
  return 0;
}
