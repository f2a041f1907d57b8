import { resolve } from 'node:path';
import type { ConnectionOptions } from '../../app/connect.ts';
import { connect } from '../../cluster/kube/connect.ts';
import { parseTargetArgument, resolveTargetArgument } from '../../diagnose/resolve-target.ts';
import { diagnoseObject } from '../../engine/diagnose-object.ts';
import { CONFIG_NAME, readConfigs } from '../../load/config/config.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import { kindOfPath } from '../../load/files/files.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { systemClock } from '../../model/clock.ts';
import { distinct } from '../../model/collections.ts';
import { throwIfAny } from '../../model/problem.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { diagnosisJson, diagnosisLines } from '../../report/diagnosis.ts';
import { coloursFor } from '../../report/text-format.ts';
import { kubectlFlagsOf, type FormatFlag, type InputFlags } from '../options/flags.ts';
import { printJson, printLines } from '../terminal/output.ts';

type Flags = ConnectionOptions & FormatFlag & Pick<InputFlags, 'rules'>;

export async function run(target: string, flags: Flags): Promise<number> {
  if (target.includes('/')) return explainObject(target, flags);
  return (await import('./why-stack.ts')).explainStack(target, flags);
}

async function explainObject(target: string, flags: Flags): Promise<number> {
  const wanted = parseTargetArgument(target);
  const rules = rulesFor(flags);
  const { cluster, namespace } = await connect(flags);
  try {
    const surroundings = { cluster, clock: systemClock, rules };
    const diagnosis = await diagnoseObject(
      surroundings,
      await resolveTargetArgument(surroundings, wanted, flags.namespace ?? namespace),
    );
    const kubectlFlags = kubectlFlagsOf(flags);
    if (flags.format === 'json') printJson(diagnosisJson(diagnosis, kubectlFlags));
    else printLines(diagnosisLines(diagnosis, coloursFor(process.stdout), kubectlFlags));
    return diagnosis.state === 'ready' || diagnosis.state === 'unverified' ? 0 : 1;
  } finally {
    cluster.close();
  }
}

function rulesFor({ rules = [] }: Flags): Rule[] {
  const remarks = new LoadMessages();
  const files = [...(kindOfPath(CONFIG_NAME) ? [CONFIG_NAME] : []), ...rules].map((file) => resolve(file));
  const config = readConfigs(distinct(files), remarks);
  throwIfAny(remarks.problems);
  return [...shippedRules(), ...config.rules];
}
