import { IN_CLUSTER } from '../../kube/gitops-types.ts';
import { listAt, numberAt, textAt, type Json } from '../../model/json.ts';
import { identityIn, type Identity } from '../../model/object.ts';
import { quoted } from './masking.ts';
import { isSecret, type ExistingObject } from './observed-object.ts';

export const imposedBy = 'Argo CD';

/** An object of an Application, as its status lists it. */
export interface ApplicationResource extends Identity {
  readonly wave: number;
  readonly listed: Json;
}

const phaseOf = ({ live }: ExistingObject): string | undefined => textAt(live, 'status', 'operationState', 'phase');
export const isSyncing = (app: ExistingObject): boolean => ['Running', 'Terminating'].includes(phaseOf(app) ?? '');
export const hasFailed = (app: ExistingObject): boolean => ['Failed', 'Error'].includes(phaseOf(app) ?? '');
export const operationMessage = ({ live }: ExistingObject): string =>
  quoted(textAt(live, 'status', 'operationState', 'message') ?? '');

export function errorsOf({ live }: ExistingObject, exceptType?: string): string[] {
  return listAt(live, 'status', 'conditions')
    .filter((condition) => textAt(condition, 'type')?.endsWith('Error') && textAt(condition, 'type') !== exceptType)
    .map((condition) => quoted(`${textAt(condition, 'type')}: ${textAt(condition, 'message') ?? ''}`));
}

export function isLocal({ live }: ExistingObject): boolean {
  const destination = textAt(live, 'spec', 'destination', 'server') || textAt(live, 'spec', 'destination', 'name');
  return IN_CLUSTER.test(destination ?? 'in-cluster');
}

export function resourcesOf(app: ExistingObject, path = ['resources']): ApplicationResource[] {
  return listAt(app.live, 'status', ...path).map((listed) => {
    return { ...identityIn(listed), wave: numberAt(listed, 'syncWave') ?? 0, listed };
  });
}

export const resultsOf = (app: ExistingObject): ApplicationResource[] =>
  resourcesOf(app, ['operationState', 'syncResult', 'resources']);

/**
 * Returns Argo CD's message about an object. For a Secret it keeps only a fixed phrase, since the message may quote the
 * patch.
 */
export function argoMessageOn(entry: ApplicationResource): string {
  const message = textAt(entry.listed, 'health', 'message') ?? textAt(entry.listed, 'message') ?? '';
  return quoted(
    isSecret(entry)
      ? (/failed calling webhook "[^"]*"|is forbidden|is invalid/.exec(message)?.[0] ?? 'it was refused')
      : message,
  );
}

/** Says why an Application is not healthy and synced, or returns `undefined` if it is. */
export function applicationTrouble(app: ExistingObject): string | undefined {
  const [health, sync] = ['health', 'sync'].map((field) => textAt(app.live, 'status', field, 'status'));
  if (health === undefined && phaseOf(app) === undefined) return errorsOf(app)[0] ?? 'Argo CD has not reported on it';
  const isSettled = health === 'Healthy' && !isSyncing(app) && !(hasFailed(app) && sync !== 'Synced');
  if (isSettled) return errorsOf(app)[0];
  const operation = isSyncing(app) ? ', and a sync is running' : hasFailed(app) ? ', and its last sync failed' : '';
  return `it is ${[health, sync].filter(Boolean).join(' and ') || 'of unknown health'}${operation}`;
}
