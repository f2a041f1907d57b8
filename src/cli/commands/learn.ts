import { withClients, type ConnectionOptions } from '../../app/connect.ts';
import { observe } from '../../learn/observe/observe.ts';
import { chartOptionsOf } from '../../load/config/chart-options.ts';
import { findConfig } from '../../load/config/config.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { counted } from '../../model/phrases.ts';
import { throwIfAny } from '../../model/problem.ts';
import { learnedRulesText } from '../../report/learned-rules.ts';
import type { ExperimentFlags } from '../options/flags.ts';
import { printWarning } from '../terminal/output.ts';

type Flags = ConnectionOptions & ExperimentFlags;

export async function run(flags: Flags): Promise<number> {
  const { filename, disposable, settle, timeout, root } = flags;
  if (
    [filename, disposable, settle, timeout, root, ...Object.values<unknown>({ ...chartOptionsOf(flags) })].some(
      (flag) => flag !== undefined,
    )
  )
    return (await import('./learn-experiment.ts')).run(flags);
  const messages = new LoadMessages();
  const config = findConfig({ paths: ['.'], rules: flags.rules, namespace: '', follow: false }, messages);
  throwIfAny(messages.problems);
  const learned = await withClients(flags, ({ cluster, clock, rules }, namespace) =>
    observe(cluster, { clock, rules: [...rules, ...config.rules], namespace }),
  );
  process.stdout.write(learnedRulesText(learned));
  const { objects, unseen, contradicted } = learned;
  const guesses = learned.rules.filter(({ guess }) => guess).length;
  const advice = guesses > 0 ? `, with ${counted(guesses, 'guess', 'guesses')} among them` : '';
  console.error(`Learned ${counted(learned.rules.length, 'rule')} from ${counted(objects, 'object')}${advice}.`);
  if (contradicted > 0)
    printWarning(`the cluster contradicts ${counted(contradicted, 'rule')}; see the end of the output`);
  if (unseen > 0) printWarning(`${counted(unseen, 'kind')} could not be read in full; see the end of the output`);
  return objects === 0 && unseen > 0 ? 1 : 0;
}
