import { ApiError } from '../../cluster/port.ts';
import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import type { LiveObject } from '../../model/live-object.ts';
import type { KubeObject } from '../../model/object.ts';
import { MANAGER } from '../marks.ts';
import type { Body } from './body.ts';

/** Managers that write whole manifests. What they hold was declared, and not set by a controller at run time. */
export const DEPLOYERS =
  /^(helm|kubectl|kubectl-(client-side-apply|create|last-applied)|before-first-apply|argocd-controller|(kustomize|helm)-controller|kapp|eno)$/;
const AUTOSCALERS = ['HorizontalPodAutoscaler.autoscaling', 'ScaledObject.keda.sh'];

export interface Conflict {
  readonly field: string;
  readonly manager: string;
  readonly isByScaling: boolean;
}

export function conflictsIn(error: unknown): Conflict[] {
  if (!(error instanceof ApiError) || error.status !== 409) return [];
  return error.causes
    .filter(({ reason }) => reason === 'FieldManagerConflict')
    .map(({ field = '', message = '' }) => ({
      field,
      manager: /"([^"]*)"/.exec(message)?.[1] ?? 'another manager',
      isByScaling: message.includes('subresource "scale"'),
    }));
}

export function describeConflicts(conflicts: readonly Conflict[]): string {
  const each = conflicts.slice(0, 5).map(({ field, manager }) => `${field} is managed by ${manager}`);
  const more = conflicts.length > each.length ? `, and ${conflicts.length - each.length} more` : '';
  return `${each.join(', ')}${more}. Pass --force-conflicts to have ${MANAGER} take that over.`;
}

/** Tells which of a stack's objects one of its autoscalers scales. */
export function autoscaledAmong(objects: readonly KubeObject[]): (object: KubeObject) => boolean {
  const targets = objects
    .filter(({ type }) => AUTOSCALERS.includes(type))
    .map(({ body, cluster, home }) => {
      const target = valueAt(body, 'spec', 'scaleTargetRef');
      return [cluster, home, textAt(target, 'kind') ?? 'Deployment', textAt(target, 'name')].join();
    });
  const keys = new Set(targets);
  return ({ cluster, home, kind, name }) => keys.size > 0 && keys.has([cluster, home, kind, name].join());
}

/** The body without a field that is another's to set, or `undefined` if the conflict is a true one. */
export function ceding(body: Body, { field, manager, isByScaling }: Conflict, isAutoscaled: boolean): Body | undefined {
  const isScaled = field === '.spec.replicas' && (isAutoscaled || (isByScaling && !manager.startsWith('kubectl')));
  const isInjected = field.endsWith('.caBundle') && !DEPLOYERS.test(manager);
  const isAggregated = field === '.rules' && body.aggregationRule !== undefined;
  if (!isScaled && !isInjected && !isAggregated) return undefined;
  const steps = [...field.matchAll(/\.(\w+)|\[name="([^"]*)"\]/g)].map(([, key, name]) => key ?? { name: name! });
  return without(body, steps) as Body;
}

/** Dropping `replicas` while it is ours alone would reset it to one, so it stays until the autoscaler takes it. */
export function holdingReplicas(body: Body, live: LiveObject): Body {
  const replicas = valueAt(live, 'spec', 'replicas');
  if (replicas === undefined || !isRecord(body.spec) || body.spec.replicas !== undefined) return body;
  const owners = live.metadata.managedFields?.filter(({ fieldsV1 }) => valueAt(fieldsV1, 'f:spec', 'f:replicas')) ?? [];
  const isOursAlone = owners.length > 0 && owners.every(({ manager }) => manager === MANAGER);
  return isOursAlone ? { ...body, spec: { ...body.spec, replicas } } : body;
}

function without(value: Json | undefined, [step, ...rest]: readonly (string | { name: string })[]): Json | undefined {
  if (step === undefined) return undefined;
  if (typeof step !== 'string') {
    return listAt(value).map((item) => (textAt(item, 'name') === step.name ? without(item, rest)! : item));
  }
  if (!isRecord(value)) return value;
  const { [step]: inner, ...others }: JsonObject = value;
  return rest.length === 0 ? others : { ...others, [step]: without(inner, rest) };
}
