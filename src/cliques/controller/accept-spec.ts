import { ApiError } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { fieldName } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { textAt } from '../../model/json.ts';
import { observeReplica } from '../model/replica.ts';
import { hashOf, templateOf } from '../model/template.ts';
import { cliqueSetFaults } from '../model/validate.ts';
import type { CliqueContext } from './context.ts';
import { cliquePodManifest } from './pod-manifest.ts';

export const INVALID = 'Invalid';

const faults = new WeakMap<LiveObject, string[]>();

function faultsOf(set: LiveObject): string[] {
  const found = faults.get(set) ?? cliqueSetFaults(set).map(({ path, message }) => `${fieldName(path)}: ${message}`);
  faults.set(set, found);
  return found;
}

/** Whether the current spec may be acted on. The status records a template's hash only after it is validated. */
export function isAccepted(set: LiveObject): boolean {
  return textAt(set, 'status', 'currentGenerationHash') === templateOf(set).hash && faultsOf(set).length === 0;
}

/**
 * Returns why the spec is invalid, if it is. Pods are dry-run, so that an update never replaces a good pod with a
 * rejected one.
 */
export async function specErrorOf(context: CliqueContext, set: LiveObject): Promise<string | undefined> {
  if (isAccepted(set)) return undefined;
  if (faultsOf(set).length > 0) return faultsOf(set).join('; ');
  const ready = conditionOf(set, 'Ready');
  if (ready?.reason === INVALID && ready.observedGeneration === set.metadata.generation) return ready.detail;
  const errors = await Promise.all(templateOf(set).cliques.map(({ name }) => dryRunPod(context, set, name)));
  return errors.find(Boolean);
}

async function dryRunPod(context: CliqueContext, set: LiveObject, cliqueName: string): Promise<string | undefined> {
  const { runtime, caches, settings } = context;
  const scaledOut = { ...set, spec: { ...(set.spec as object), replicas: 1 } };
  const replica = observeReplica(scaledOut, 0, { cliques: [], groups: [], podsOf: () => [] });
  const clique = replica.cliques.find(({ template }) => template.name === cliqueName)!;
  const name = `${clique.name}-${hashOf(set.metadata.uid, 7)}`;
  const body = cliquePodManifest(replica, clique, { name, index: 0, isGated: false, waitImage: settings.waitImage });
  try {
    await runtime.cluster.apply({ type: caches.pods.type, namespace: set.metadata.namespace!, name }, body, {
      dryRun: true,
    });
    return undefined;
  } catch (error) {
    if (!(error instanceof ApiError) || error.status === 0 || error.status === 429) throw error;
    // A quota, a webhook or a missing ServiceAccount may be temporary, and is reported when the pod is created.
    if (error.status !== 422 && (error.status !== 500 || isTransient(error))) return undefined;
    return `${fieldName([...clique.template.path, 'spec', 'podSpec'])}: ${error.message}`;
  }
}
