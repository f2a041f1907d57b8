import { applyStack } from '../../engine/operations.ts';
import type { ChangeFlags, RunFlags } from '../define-stack.ts';
import { conduct, printOutcome, printRefusal } from '../stack/conduct.ts';
import { loadDesired } from '../stack/desire.ts';
import { atSite } from '../stack/site.ts';

export function run(name: string, flags: RunFlags & ChangeFlags): Promise<number> {
  return atSite(flags, async (site, namespace) => {
    const { filename: paths, follow = false, rules, root, values, set, adopt, allowEmpty, allowDelete } = flags;
    const { desired } = await loadDesired({ paths, namespace, follow, rules, root, values, set, release: name }, flags);
    const request = { id: { namespace, name }, desired, adopt, allowEmpty, allowDelete };
    return conduct(flags, (options) => applyStack(site, request, options)).then(
      (outcome) => printOutcome(outcome, flags),
      (error) => printRefusal(error, request.id, flags),
    );
  });
}
