import type { RemedyInput } from '../../deployers/contract/deployer.ts';
import { describeSetting, setting, type Edit } from '../../deployers/contract/edit.ts';
import { fieldName, withoutField } from '../../kube/field-path.ts';
import { DAEMON_SET, replicasOf, rollingLimitsPath } from '../../kube/rollout.ts';
import type { KubeObject } from '../../model/object.ts';

/**
 * Lets a rolling update stop old pods first. It does not propose strategy Recreate, which server-side apply refuses
 * while the live object has the defaults of `rollingUpdate`.
 */
export function stopOldPodsFirst({ needer: object, reason: { contested } }: RemedyInput): Edit[] {
  const path = rollingLimitsPath(object);
  if (!contested?.podsToStop || !path) return [];
  const field = fieldName(path);
  if (object.type === DAEMON_SET) {
    const change = (set: KubeObject): KubeObject => ({ ...set, body: withoutField(set.body, path) });
    const cost = 'Each node is then without a pod of % for a moment.';
    return [{ object, field, says: `remove ${field} from %`, change, cost }];
  }
  const share = `${contested.podsToStop === 'all' ? 100 : Math.ceil(100 / replicasOf(object))}%`;
  const cost = share === '100%' ? 'Each update then has % down for a moment, as with strategy Recreate.' : undefined;
  const change = setting([...path, 'maxUnavailable'], share);
  return [{ object, field, ...describeSetting(`${field}.maxUnavailable: ${share}`), change, cost }];
}
