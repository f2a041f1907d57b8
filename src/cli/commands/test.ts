import { noSuchStack } from '../../app/stack-name.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { logTailOf } from '../../engine/monitor/log-tail.ts';
import { testStack } from '../../engine/operations.ts';
import { withoutOutdatedAdvice } from '../../engine/outdated-advice.ts';
import type { RunOutcome } from '../../engine/run.ts';
import type { LogTail } from '../../engine/walk/run-events.ts';
import type { KubeObject } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import { runsAsHook } from '../../model/workload.ts';
import { testLines, testsJson, testsOf } from '../../report/tests.ts';
import type { RunFlags } from '../options/flags.ts';
import { printResult } from '../terminal/output.ts';
import { onStack, runOperation, terminalOutcomeLines } from '../terminal/run-operation.ts';

type Flags = RunFlags & { readonly filter?: string[]; readonly logs?: boolean };

export function run(name: string, flags: Flags): Promise<number> {
  const isChosen = filterOf(flags.filter ?? []);
  return onStack(name, flags, async (clients, id) => {
    const ran = await runOperation(flags, (options) => testStack(clients, id, isChosen, options));
    if (!ran) throw noSuchStack(id);
    const outcome = withoutOutdatedAdvice(ran);
    const tests = testsOf(outcome, flags.logs ? await logsOf(clients, outcome) : new Map());
    if (tests.length === 0 && flags.filter) throw new InputError(`No test of ${name} matches --filter.`);
    printResult(flags, testsJson(outcome, tests), (colours) => [
      ...testLines(outcome, tests, colours),
      ...(outcome.walk.isComplete ? [] : terminalOutcomeLines({ outcome }, flags)),
    ]);
    return outcome.walk.isComplete ? 0 : 1;
  });
}

/** Reads Helm's `name=NAME` and `!name=NAME`. What the tests may use, such as a ConfigMap, is always written. */
function filterOf(filters: readonly string[]): (hook: KubeObject) => boolean {
  const terms = filters.flatMap((filter) => filter.split(','));
  if (!terms.every((term) => /^!?name=./.test(term))) throw new InputError('Write --filter name=NAME or !name=NAME.');
  const namesSome = terms.some((term) => term.startsWith('name='));
  return (hook) =>
    !terms.includes(`!name=${hook.name}`) && (!namesSome || !runsAsHook(hook) || terms.includes(`name=${hook.name}`));
}

async function logsOf(
  clients: Clients,
  { prepared, written }: RunOutcome,
): Promise<Map<KubeObject, LogTail | undefined>> {
  const logs = [...written].map(async (object) => {
    const pod = object.type === 'Pod' ? prepared.found.get(object.key) : undefined;
    return [object, pod && (await logTailOf(new Requests(clients), prepared, object, pod))] as const;
  });
  return new Map(await Promise.all(logs));
}
