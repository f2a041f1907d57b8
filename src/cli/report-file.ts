// What `--report` loads, and nothing else does.
import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { whyUnreadable } from '../load/files/files.ts';
import { InputError } from '../model/problem.ts';
import type { Report } from '../report/page/data.ts';
import { pageHtml } from '../report/page/html.ts';
import { plain } from '../report/terminal.ts';

export { reviewReport } from '../report/page/review.ts';
export { outcomeReport, refusalReport, rehearsalReport } from '../report/page/runs.ts';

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
