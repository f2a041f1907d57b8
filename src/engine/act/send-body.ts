import { hasStatus, type Address, type ApplyOptions } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../model/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import { isCustom } from '../../needs/catalog.ts';
import { Failure } from '../events.ts';
import { MANAGER } from '../marks.ts';
import type { Requests, Sending } from '../requests.ts';
import type { Body } from './body.ts';
import { ceding, conflictsIn, describeConflicts, holdingReplicas } from './conflicts.ts';
import { hasAutoscaler } from './deference.ts';

/** No object has this version, so the server creates the object or answers with a conflict. */
const CREATE_ONLY = '1';
/** With the usual pauses, about three seconds. */
const ATTEMPTS_WHILE_SCHEMA_SETTLES = 7;

export interface Dispatch extends Pick<ApplyOptions, 'force' | 'dryRun'> {
  readonly object: KubeObject;
  readonly address: Address;
  readonly body: Body;
  /** The very object that the write is meant for. Without one, it may only create. */
  readonly live: LiveObject | undefined;
  readonly isAutoscaled: boolean;
}

/** Server-side apply, which leaves to others the fields that are theirs to set. */
export async function sendBody(requests: Requests, dispatch: Dispatch, sending?: Sending): Promise<LiveObject> {
  const { object, address, live, isAutoscaled, dryRun } = dispatch;
  const precondition = live ? { uid: live.metadata.uid } : { resourceVersion: CREATE_ONLY };
  let body: Body = { ...dispatch.body, metadata: { ...dispatch.body.metadata, ...precondition } };
  const held = live ? holdingReplicas(body, live) : body;
  if (held !== body && (isAutoscaled || (await hasAutoscaler(requests, object)))) body = held;
  let schemaAttempts = 0;
  const isWorthRetrying = (error: unknown): boolean =>
    (isTransient(error) && !(dryRun && /failed calling webhook/.test(error.message))) ||
    (!dryRun && isNotThereYet(error, object)) ||
    (!dryRun && isCustom(object) && isOffSchema(error) && ++schemaAttempts < ATTEMPTS_WHILE_SCHEMA_SETTLES);

  for (let force = false; ;) {
    try {
      const options = { force, dryRun };
      return await requests.send(({ cluster }) => cluster.apply(address, body, options), {
        ...sending,
        about: object,
        isWorthRetrying,
      });
    } catch (error) {
      const conflicts = live ? conflictsIn(error) : [];
      if (conflicts.length === 0) throw error;
      const contested = conflicts.filter((conflict) => {
        const ceded = ceding(body, conflict, isAutoscaled);
        body = ceded ?? body;
        return !ceded;
      });
      // What a replacement wrote is on record under our name, but apart from what we apply.
      const foreign = contested.filter(({ manager }) => manager !== MANAGER);
      if (foreign.length > 0 && !dispatch.force) throw new Failure(object, describeConflicts(foreign));
      force = contested.length > 0;
    }
  }
}

/** Whether the object at the address is not the one that the write was meant for. */
export function isOvertaken(error: unknown): boolean {
  return hasStatus(error, 409) || (hasStatus(error, 422) && error.causes.some(({ field }) => field === 'metadata.uid'));
}

export function isImmutableChange(error: unknown): boolean {
  const wordings = /immutable|may not (be )?change|cannot change|updates? (to .* are|may not change|is) forbidden/i;
  return hasStatus(error, 422) && !isOvertaken(error) && wordings.test(error.message);
}

/** A kind that is Established but not yet served by this API server, or the account that a new Namespace is yet to get. */
function isNotThereYet(error: unknown, object: KubeObject): boolean {
  if (hasStatus(error, 404)) return isCustom(object) && !/^namespaces? ".*" not found/.test(error.message);
  return hasStatus(error, 403) && /serviceaccount "default" not found|status unknown for quota/.test(error.message);
}

/** A CRD's new schema takes a moment to be served. */
function isOffSchema(error: unknown): boolean {
  return hasStatus(error, 400, 500) && /field not declared in schema|unknown field/.test(error.message);
}
