// The writes and prunes of one sync, in the order in which Argo CD takes them.
import { ranking } from '../../graph/sequence.ts';
import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { compareText, distinct } from '../../model/collections.ts';
import type { BarrierName } from '../../model/graph.ts';
import { listAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import { HELM_KINDS } from '../helm/kind-order.ts';
import { hookTypesOf, isSkipped, PHASES, syncOption, waveOf } from './annotations.ts';
import { isAtLeast } from './health.ts';

const SYNC = PHASES.indexOf('Sync');

export function labelOf({ phase, wave, does, object }: Task): BarrierName {
  if (does === 'prune' && !Number.isInteger(wave)) return { code: 'prune', of: `wave ${waveOf(object)}` };
  return phase === SYNC ? `wave ${wave}` : `${PHASES[phase]} wave ${wave}`;
}

/** Argo CD takes Helm 3's order of kinds, without PriorityClass. */
const kindRank = ranking([...HELM_KINDS.filter((kind) => kind !== 'PriorityClass'), '*'].join(' '));

export interface Task {
  readonly object: KubeObject;
  readonly does: 'apply' | 'hook' | 'prune';
  /** An index into `PHASES`. */
  readonly phase: number;
  readonly wave: number;
}

export function tasksOf(
  stack: Stack,
  converted: ReadonlyMap<KubeObject, KubeObject>,
  argo: Settings['argocd'],
): Task[] {
  const writes = stack.objects.flatMap((object): Task[] => {
    const types = hookTypesOf(object);
    const wave = waveOf(object);
    if (!types) return [{ object, does: 'apply', phase: SYNC, wave }];
    return PHASES.flatMap((name, phase) => (types.includes(name) ? { object, does: 'hook', phase, wave } : []));
  });
  const rank = (task: Task): number => kindRank(task.object.kind);
  writes.sort((a, b) => byStep(a, b) || rank(a) - rank(b) || compareText(a.object.name, b.object.name));
  const withNamespaces = hoist(writes, 'Namespace', ({ name }) => name, 'namespace');
  const ordered = hoist(withNamespaces, CRD, typeDefinedBy, 'type');
  const pruning = pruneTasks(stack, [...(stack.removed?.objects ?? []), ...converted.values()], ordered, argo);
  return pruning.length === 0 ? ordered : [...pruning, ...ordered].sort(byStep);
}

function byStep(a: Task, b: Task): number {
  return a.phase - b.phase || a.wave - b.wave;
}

/** Moves each Namespace or CRD directly before the first task that needs it, into that task's phase and wave. */
function hoist(
  tasks: Task[],
  type: string,
  defines: (container: KubeObject) => string,
  field: 'namespace' | 'type',
): Task[] {
  const waiting = new Map(
    tasks.filter((task) => task.object.type === type).map((task) => [defines(task.object), task]),
  );
  if (waiting.size === 0) return tasks;
  const moved = new Set<Task>();
  return tasks.flatMap((task) => {
    if (moved.has(task)) return [];
    if (task.object.type === type) waiting.delete(defines(task.object));
    const container = waiting.get(task.object[field]);
    if (!container) return task;
    waiting.delete(task.object[field]);
    moved.add(container);
    return [{ ...container, phase: task.phase, wave: task.wave }, task];
  });
}

function isPruned(object: KubeObject, application: KubeObject | undefined, argo: Settings['argocd']): boolean {
  // From 3.4 an Application's Prune option is the default for its objects.
  const option = syncOption('Prune', object, isAtLeast(argo, 3, 4) ? application : undefined);
  const isOwned = listAt(object.body, 'metadata', 'ownerReferences').length > 0;
  const isTracked = object.type !== CRD && !hookTypesOf(object) && !isSkipped(object);
  const prunes = !application || valueAt(application.body, 'spec', 'syncPolicy', 'automated', 'prune') === true;
  return prunes && isTracked && !isOwned && option !== 'false';
}

/** With managedNamespaceMetadata, Argo CD counts the destination as declared. CreateNamespace alone does not save it. */
function isManagedNamespace({ type, name }: KubeObject, { owner, namespace }: Stack): boolean {
  const hasMetadata = valueAt(owner?.body, 'spec', 'syncPolicy', 'managedNamespaceMetadata') !== undefined;
  return type === 'Namespace' && name === namespace && hasMetadata;
}

/**
 * Argo CD reverses the waves of the remaining prunes on every pass. So all prunes run in a row, highest wave first, at
 * the position of the lowest wave. Fractional waves keep them ahead of any later wave.
 */
function pruneTasks(
  stack: Stack,
  undeclared: readonly KubeObject[],
  writes: readonly Task[],
  argo: Settings['argocd'],
): Task[] {
  const { owner } = stack;
  const objects = undeclared.filter((object) => isPruned(object, owner, argo) && !isManagedNamespace(object, stack));
  // An automated sync refuses to prune everything.
  const mayEmpty = !owner || valueAt(owner.body, 'spec', 'syncPolicy', 'automated', 'allowEmpty') === true;
  if (objects.length === 0 || (stack.objects.length === 0 && !mayEmpty)) return [];
  const waves = distinct(objects.map(waveOf)).sort((a, b) => b - a);
  const highest = writes.reduce((most, task) => (task.phase === SYNC ? Math.max(most, task.wave) : most), waves[0]!);
  return objects.map((object) => {
    const inRow = waves.at(-1)! + waves.indexOf(waveOf(object)) / waves.length;
    const wave = syncOption('PruneLast', object, owner) === 'true' ? Math.max(0, highest) + 1 : inRow;
    return { object, does: 'prune', phase: SYNC, wave };
  });
}
