import { hasStatus, type Cluster } from '../../cluster/port.ts';
import { isTransient, mayBeTaken, retryOnConflict } from '../../cluster/retry.ts';
import { withoutField } from '../../kube/field-path.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import { shareTexts } from '../../kube/shared-texts.ts';
import type { KubeObject } from '../../model/object.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import type { Requests, SendOptions } from '../clients/requests.ts';
import { ObjectFailure } from '../walk/run-events.ts';
import type { ApplyCall, ApplyResponse } from './apply-call.ts';
import { cededField, conflictsIn, describeConflicts, hasAutoscaler, withLiveReplicas } from './field-conflicts.ts';
import type { Body } from './request-body.ts';
import { changingStrategy } from './update-strategy.ts';

/** No object has this version, so the server creates the object or answers with a conflict. */
const CREATE_ONLY = '1';
/** With the usual pauses, about three seconds. */
const ATTEMPTS_WHILE_SCHEMA_SETTLES = 7;
/** About half a minute. */
const ATTEMPTS_AFTER_HOLDER = 13;

/** Sends a server-side apply. Fields that an autoscaler or another controller is meant to set are left to it. */
export function serverSideApply(requests: Requests, call: ApplyCall, sending?: SendOptions): Promise<ApplyResponse> {
  return changingStrategy(requests, call, (each) => sendApply(requests, each, sending), sending);
}

async function sendApply(requests: Requests, dispatch: ApplyCall, sending?: SendOptions): Promise<ApplyResponse> {
  const { object, address, live, isAutoscaled, dryRun } = dispatch;
  const precondition = live ? { uid: live.metadata.uid } : { resourceVersion: CREATE_ONLY };
  let body: Body = { ...dispatch.body, metadata: { ...dispatch.body.metadata, ...precondition } };
  const held = live ? withLiveReplicas(body, live) : body;
  if (held !== body && (isAutoscaled || (await hasAutoscaler(requests, object)))) body = held;
  let [schemaAttempts, takenAttempts] = [0, 0];
  const isWorthRetrying = (error: unknown): boolean =>
    (isTransient(error) && !(dryRun && /failed calling webhook/.test(error.message))) ||
    (!dryRun && isNotThereYet(error, object)) ||
    (!!dispatch.followsHolder && mayBeTaken(error) && ++takenAttempts < ATTEMPTS_AFTER_HOLDER) ||
    (!dryRun && isCustom(object) && isOffSchema(error) && ++schemaAttempts < ATTEMPTS_WHILE_SCHEMA_SETTLES);

  const ceded: UnappliedField[] = [];
  let force = false;
  const attempt = async (): Promise<ApplyResponse> => {
    try {
      const apply = (cluster: Cluster): Promise<LiveObject> =>
        cluster.apply(address, body, { force, dryRun, onWarning: sending?.onWarning });
      const applied = await requests.send(apply, { ...sending, about: object, isWorthRetrying });
      shareTexts(applied, body);
      return { live: applied, ceded };
    } catch (error) {
      const contested = (live ? conflictsIn(error) : []).filter((conflict) => {
        const field = cededField(object, body, conflict, isAutoscaled);
        if (!field) return true;
        ceded.push(field);
        body = withoutField(body, field.path);
        return false;
      });
      // Fields that Eno's `replace` wrote conflict under our own name, because they are recorded as an Update.
      const foreign = contested.filter(({ manager }) => manager !== MANAGER);
      if (foreign.length > 0 && !dispatch.force)
        throw new ObjectFailure(object, describeConflicts(foreign, dispatch.isTeardown));
      force = contested.length > 0;
      throw error;
    }
  };
  return retryOnConflict(
    requests.clients.clock,
    attempt,
    (error) => live !== undefined && conflictsIn(error).length > 0,
  );
}

/** Whether the write failed because the object was changed, created or replaced since it was read. */
export function isStaleWrite(error: unknown): boolean {
  return hasStatus(error, 409) || (hasStatus(error, 422) && error.causes.some(({ field }) => field === 'metadata.uid'));
}

export function isImmutableChange(error: unknown): boolean {
  const wordings = /immutable|may not (be )?change|cannot change|updates? (to .* are|may not change|is) forbidden/i;
  return hasStatus(error, 422) && !isStaleWrite(error) && wordings.test(error.message);
}

/**
 * Whether the error is about a CRD that this API server does not serve yet, or a new Namespace's missing
 * ServiceAccount.
 */
function isNotThereYet(error: unknown, object: KubeObject): boolean {
  if (hasStatus(error, 404)) return isCustom(object) && !/^namespaces? ".*" not found/.test(error.message);
  return hasStatus(error, 403) && /serviceaccount "default" not found|status unknown for quota/.test(error.message);
}

/** A CRD's new schema takes a moment to be served. */
function isOffSchema(error: unknown): boolean {
  return hasStatus(error, 400, 500) && /field not declared in schema|unknown field/.test(error.message);
}
