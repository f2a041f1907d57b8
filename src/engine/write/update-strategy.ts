// The server gives a rolling update its defaults. Nobody owns them, so an apply cannot remove them, and the server
// refuses them beside another type of strategy.
import { hasStatus } from '../../cluster/port.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { recordAt, textAt, valueAt } from '../../model/json.ts';
import { migrateManagers } from '../adopt/former-managers.ts';
import type { Requests, SendOptions } from '../clients/requests.ts';
import type { ApplyCall, ApplyResponse } from './apply-call.ts';
import type { Body } from './request-body.ts';

const STRATEGIES: Readonly<Record<string, string>> = {
  'Deployment.apps': 'strategy',
  'StatefulSet.apps': 'updateStrategy',
};

/** Sends an apply, and makes way for it if it leaves the rolling update for another strategy. */
export async function changingStrategy(
  requests: Requests,
  call: ApplyCall,
  apply: (call: ApplyCall) => Promise<ApplyResponse>,
  sending?: SendOptions,
): Promise<ApplyResponse> {
  const { object, address, body, live } = call;
  const field = STRATEGIES[object.type];
  if (!field || !live) return apply(call);
  const type = textAt(body, 'spec', field, 'type');
  const withStrategy = <T extends Body | LiveObject>(whole: T, strategy: unknown): T => ({
    ...whole,
    spec: { ...recordAt(whole, 'spec'), [field]: strategy },
  });
  try {
    return await apply(call);
  } catch (error) {
    const isInTheWay =
      hasStatus(error, 422) && error.causes.some((cause) => cause.field === `spec.${field}.rollingUpdate`);
    if (!isInTheWay || !type || type === 'RollingUpdate' || valueAt(body, 'spec', field, 'rollingUpdate')) throw error;
  }
  // The strategy changes only if the rest of the manifest is accepted too.
  const trial = await apply({ ...call, dryRun: true, body: withStrategy(body, undefined) });
  if (call.dryRun) return { ...trial, live: withStrategy(trial.live, { type }) };
  const patch = { metadata: { uid: live.metadata.uid }, spec: { [field]: { type, rollingUpdate: null } } };
  const patched = await requests.send((cluster) => cluster.patch(address, patch), { ...sending, about: object });
  // The patch would otherwise keep the type when a later revision drops it.
  await migrateManagers(requests, address, patched, { managers: new Set([MANAGER]) }, { ...sending, about: object });
  return apply(call);
}
