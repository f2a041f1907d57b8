import { withClients } from '../../app/connect.ts';
import { overallStatus, statusHeadlines, withStack, type FoundStack } from '../../controllers/find-stack.ts';
import { diagnoseRun } from '../../engine/diagnose-run.ts';
import type { RunExplanation } from '../../engine/explain-unfinished.ts';
import { explanationJson, explanationLines } from '../../report/holdups.ts';
import { coloursFor } from '../../report/text-format.ts';
import type { StackFlags } from '../options/flags.ts';
import { printJson, printLines } from '../terminal/output.ts';

export function explainStack(name: string, flags: StackFlags): Promise<number> {
  return withClients(flags, (clients, namespace) =>
    withStack(clients, { namespace, name }, async (found) => {
      const [status, explanation] = [overallStatus(found), await explanationOf(found)];
      const { composition, stack } = found;
      const revision = stack?.prepared.revision.number;
      if (flags.format === 'json')
        printJson({
          name,
          namespace,
          status,
          revision,
          composition,
          holdups: explanationJson(explanation),
          unexamined: explanation.unexamined ?? 0,
        });
      else printLines([...statusHeadlines(name, found), ...explanationLines(explanation, coloursFor(process.stdout))]);
      return status === 'Ready' ? 0 : 1;
    }),
  );
}

async function explanationOf(found: FoundStack): Promise<RunExplanation> {
  if (!found.stack || found.stack.status === 'Ready') return { holdups: [] };
  return diagnoseRun(found.clients, found.stack);
}
