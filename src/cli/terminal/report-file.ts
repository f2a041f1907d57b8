// Only `--report` loads this module, which holds the page's script.
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { whyUnreadable } from '../../load/files/files.ts';
import { InputError } from '../../model/problem.ts';
import { plain } from '../../report/text-format.ts';
import type { Report } from '../../web/data/page-data.ts';
import { pageHtml } from '../../web/html.ts';

export { checkReport } from '../../web/data/check-report.ts';
export { outcomeReport, refusalReport, rehearsalReport } from '../../web/data/run-reports.ts';

export function writeReport(file: string, report: Report): void {
  const draft = `${file}.${process.pid}.tmp`;
  const html = pageHtml({ report });
  try {
    writeFileSync(draft, html);
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new InputError([{ file, message: `cannot write the report: ${whyUnreadable(error)}` }]);
  }
  console.error(`Wrote the report to ${plain(file)}.`);
}
