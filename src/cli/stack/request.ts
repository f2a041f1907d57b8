import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import type { Site, StackId } from '../../engine/site.ts';
import type { ChangeFlags, StackFlags } from '../define-stack.ts';
import { loadDesired } from './desire.ts';

export async function requestFor(
  _site: Site,
  id: StackId,
  flags: StackFlags & ChangeFlags,
): Promise<{ request: ApplyRequest }> {
  const { filename: paths, follow = false, rules, root, values, set, adopt, allowEmpty, allowDelete } = flags;
  const { desired } = await loadDesired(
    { paths, namespace: id.namespace, follow, rules, root, values, set, release: id.name },
    flags,
  );
  return { request: { id, desired, adopt, allowEmpty, allowDelete } };
}
