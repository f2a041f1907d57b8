import { forgetStack } from '../../engine/operations.ts';
import type { StackFlags } from '../options/flags.ts';
import { confirm } from '../terminal/confirm.ts';
import { printResult } from '../terminal/output.ts';
import { leaseHolder, onStack } from '../terminal/run-operation.ts';

export function run(name: string, flags: StackFlags & { readonly yes?: boolean }): Promise<number> {
  return onStack(name, flags, async (clients, id) => {
    // It deletes no object, so where nobody can be asked it goes ahead.
    const asks = !flags.yes && process.stdin.isTTY && process.stderr.isTTY;
    const approve = async (): Promise<void> => (asks ? confirm(`This drops the history of ${name}`) : undefined);
    const wasThere = await forgetStack(clients, id, { holder: leaseHolder(), onWait: console.error, approve });
    const text = wasThere
      ? `${name} is forgotten. Its objects were left as they are.`
      : `There is no stack ${name} in namespace ${id.namespace}, so nothing was forgotten.`;
    printResult(flags, { ...id, result: wasThere ? 'forgotten' : 'absent' }, () => [text]);
    return 0;
  });
}
