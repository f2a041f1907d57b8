import { init } from '../../app/init/init.ts';
import { counted } from '../../model/phrases.ts';
import { WORKFLOW } from '../../report/ci-workflow.ts';
import { capped, plain, table } from '../../report/text-format.ts';
import type { FormatFlag } from '../options/flags.ts';
import { printResult, printWarning } from '../terminal/output.ts';

const MOST_TARGETS = 12;
const MOST_WARNINGS = 5;

export async function run(flags: FormatFlag & { readonly namespace: string }): Promise<number> {
  const result = await init(flags.namespace);
  const { file, added, kept, rejected } = result;
  const warnings = rejected.map(({ target, why }) => `${target} was left out. ${why}`);
  for (const warning of capped(warnings, MOST_WARNINGS, '', '; --format json lists all')) printWarning(warning);
  const rows = added.map(({ name, path, values = [], environment, deployer = '' }) => [
    `  ${typeof path === 'string' ? path : (name ?? path.join(', '))}`,
    deployer,
    environment ?? [values].flat().join(', '),
  ]);
  printResult(flags, { ...result, workflow: WORKFLOW }, () => [
    added.length > 0
      ? `Added ${counted(added.length, 'target')} to ${plain(file)}${kept > 0 ? `, after the ${kept} that it had` : ''}:`
      : `${plain(file)} has ${counted(kept, 'target')}, and there is none to add.`,
    ...capped(table(rows), MOST_TARGETS, '  '),
    '',
    'Run `tideway check --fetch`, and commit tideway.yaml and any tideway.lock. For GitHub, save this as',
    '.github/workflows/tideway.yaml, with the repository and the release of Tideway for OWNER and REF:',
    '',
    WORKFLOW,
    'In any other CI, run `tideway check --fetch --against origin/main`.',
  ]);
  return 0;
}
