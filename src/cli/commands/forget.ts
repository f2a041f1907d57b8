import { withClients } from '../../app/connect.ts';
import { forgetStack } from '../../engine/operations.ts';
import type { StackFlags } from '../options/stack.ts';
import { confirm } from '../terminal/confirm.ts';
import { printJson, printLines } from '../terminal/output.ts';
import { holderName } from '../terminal/run-operation.ts';

export function run(name: string, flags: StackFlags & { readonly yes?: boolean }): Promise<number> {
  return withClients(flags, async (site, namespace) => {
    // It deletes no object, so where nobody can be asked it goes ahead.
    const asks = !flags.yes && process.stdin.isTTY && process.stderr.isTTY;
    const approve = async (): Promise<void> => (asks ? confirm(`This drops the history of ${name}`) : undefined);
    const wasThere = await forgetStack(
      site,
      { namespace, name },
      { holder: holderName(), onWait: console.error, approve },
    );
    if (flags.format === 'json') printJson({ name, namespace, result: wasThere ? 'forgotten' : 'absent' });
    else if (wasThere) printLines([`${name} is forgotten. Its objects are still running.`]);
    else printLines([`There is no stack ${name} in namespace ${namespace}, so nothing was forgotten.`]);
    return 0;
  });
}
