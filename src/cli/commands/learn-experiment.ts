import { withClients, type ConnectionOptions } from '../../app/connect.ts';
import { encryptedEntryProblems } from '../../app/request/load-desired.ts';
import { SourceLookups } from '../../app/request/source-lookups.ts';
import { SourceRenderer } from '../../app/request/source-renderer.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import { experiment, EXPERIMENT_STACK, type ExperimentEvent } from '../../learn/experiment/experiment.ts';
import { learnedFrom } from '../../learn/experiment/found-rules.ts';
import { chartOptionsOf } from '../../load/config/chart-options.ts';
import { counted } from '../../model/phrases.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import { experimentLine } from '../../report/experiment.ts';
import { learnedRulesText } from '../../report/learned-rules.ts';
import { refusalLines } from '../../report/run.ts';
import { coloursFor } from '../../report/text-format.ts';
import type { ExperimentFlags } from '../options/flags.ts';
import { printWarning } from '../terminal/output.ts';
import { leaseHolder, untilInterrupted } from '../terminal/run-operation.ts';

export function run(flags: ConnectionOptions & ExperimentFlags): Promise<number> {
  const { filename: paths, disposable: context, kubeconfig, rules, root, settle, timeout } = flags;
  if (!paths || !context)
    throw new InputError(
      'An experiment needs both -f PATH and --disposable CONTEXT, which names a throw-away cluster.',
    );

  return withClients({ kubeconfig, context, namespace: flags.namespace }, async (clients, namespace) => {
    const startedAt = clients.clock.now();
    const source = { paths, namespace, follow: true, rules, root, ...chartOptionsOf(flags) };
    const id = { name: EXPERIMENT_STACK, namespace };
    const renderer = new SourceRenderer(source, 'needs', new SourceLookups(new Requests(clients), id));
    const { desired, messages } = await renderer.render({ upgrade: false, revision: 1 });
    throwIfAny(encryptedEntryProblems(desired.entries));
    for (const { message } of messages.unread) printWarning(message);

    const onEvent = (event: ExperimentEvent): void => console.error(experimentLine(event));
    const options = { id, holder: leaseHolder(), settle, timeout, startedAt };
    const result = await untilInterrupted((signal) => experiment(clients, desired, { ...options, onEvent, signal }));
    const learned = learnedFrom(result);
    process.stdout.write(learnedRulesText(learned));
    console.error(`Learned ${counted(learned.rules.length, 'rule')} in ${counted(result.trials, 'trial')}.`);
    for (const { heading, items } of learned.notes)
      if (items.length > 0) printWarning(`${heading}: ${items.length}; see the end of the output`);
    return (result.stoppedBy ?? result.leftBehind) ? 1 : 0;
  }).catch((error) => {
    if (!(error instanceof Deadlocked)) throw error;
    const lines = refusalLines(error, coloursFor(process.stderr), ['order-needs', 'no-wait']);
    console.error([...lines, 'Nothing was changed.'].join('\n'));
    return 1;
  });
}
