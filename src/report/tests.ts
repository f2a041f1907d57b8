import type { RunOutcome } from '../engine/run.ts';
import type { LogTail } from '../engine/walk/run-events.ts';
import { fullNameOf, identityOf, type KubeObject } from '../model/object.ts';
import { counted } from '../model/phrases.ts';
import { explanationJson, logLines } from './holdups.ts';
import { plain, type Colours } from './text-format.ts';

interface TestResult {
  readonly object: KubeObject;
  readonly result: 'passed' | 'failed' | 'unfinished' | 'not-run';
  readonly log?: LogTail;
}

/** The hooks of a test run that are waited for. The others only serve them. */
export function testsOf(outcome: RunOutcome, logs: ReadonlyMap<KubeObject, LogTail | undefined>): TestResult[] {
  const { prepared, walk, failures, written } = outcome;
  return prepared.layout.plan.lifecycles.flatMap(({ object, ready }): TestResult | [] => {
    if (ready === undefined) return [];
    if (walk.progress.has(ready)) return { object, result: 'passed', log: logs.get(object) };
    if (failures.some((failure) => failure.object === object)) return { object, result: 'failed' };
    return { object, result: written.has(object) ? 'unfinished' : 'not-run', log: logs.get(object) };
  });
}

export function testsJson(
  { prepared, result, message, explanation }: RunOutcome,
  tests: readonly TestResult[],
): object {
  return {
    ...prepared.id,
    revision: prepared.revision.number,
    result: result === 'ready' ? 'passed' : result,
    message,
    tests: tests.map((test) => ({ ...test, object: identityOf(test.object) })),
    holdups: explanation && explanationJson(explanation),
  };
}

export function testLines({ prepared, walk }: RunOutcome, tests: readonly TestResult[], colours: Colours): string[] {
  const subject = `Revision ${prepared.revision.number} of ${prepared.id.name}`;
  if (tests.length === 0 && walk.isComplete) return [`${subject} records no tests.`];
  const rows = tests.flatMap(({ object, result, log }) => [
    `${(result === 'passed' ? colours.green : colours.red)(result.replace('-', ' ').padEnd(10))} ${plain(fullNameOf(object))}`,
    ...(log ? logLines(log) : []),
  ]);
  return [...rows, walk.isComplete ? `${subject} has passed ${counted(tests.length, 'test')}.` : ''];
}
