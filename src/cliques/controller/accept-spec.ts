// Decides whether a set's spec may be acted on.
import { ApiError, type ResourceType } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { fieldName } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { cached } from '../../model/collections.ts';
import { textAt, type JsonObject, type Path } from '../../model/json.ts';
import { observeReplica } from '../model/replica.ts';
import { inlineTemplatesOf } from '../model/sharing.ts';
import { hashOf, templateOf } from '../model/template.ts';
import { cliqueSetFaults, INVALID } from '../model/validate.ts';
import { claimManifest, CLAIMS } from './claim-templates.ts';
import type { CliqueContext } from './context.ts';
import { cliquePodManifest } from './pod-manifest.ts';

/**
 * Returns why the spec is invalid, if it is. Pods and claims are dry-run, so that an update never replaces a good pod with a
 * rejected one.
 */
export async function specErrorOf(context: CliqueContext, set: LiveObject): Promise<string | undefined> {
  if (isAccepted(set)) return undefined;
  if (faultsOf(set).length > 0) return faultsOf(set).join('; ');
  // An annotation can mend a set without changing its generation, so an earlier refusal is not taken on trust.
  const refusal = refusals.get(set) ?? (await dryRunChildren(context, set));
  if (!refusal) return undefined;
  refusals.set(set, refusal);
  const ready = conditionOf(set, 'Ready');
  return ready?.reason === INVALID && ready.observedGeneration === set.metadata.generation ? ready.detail : refusal;
}

const refusals = new WeakMap<LiveObject, string>();

async function dryRunChildren(
  { runtime, caches, waitImage }: CliqueContext,
  set: LiveObject,
): Promise<string | undefined> {
  const scaledOut = { ...set, spec: { ...(set.spec as object), replicas: 1 } };
  const replica = observeReplica(scaledOut, 0, { cliques: [], groups: [], podsOf: () => [] });
  const suffix = hashOf(set.metadata.uid, 7);
  const dryRun = async (
    type: ResourceType,
    name: string,
    body: JsonObject,
    path: Path,
  ): Promise<string | undefined> => {
    try {
      await runtime.cluster.apply({ type, namespace: set.metadata.namespace!, name }, body, { dryRun: true });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 0 || error.status === 429) throw error;
      // A quota, a webhook or a missing ServiceAccount may be temporary, and is reported when the pod is created.
      if (error.status !== 422 && (error.status !== 500 || isTransient(error))) return undefined;
      return `${fieldName(path)}: ${error.message}`;
    }
  };
  const pods = replica.template.cliques.map((template) => {
    const clique = replica.cliques.find((one) => one.template === template)!;
    const name = `${clique.name}-${suffix}`;
    const body = cliquePodManifest(replica, clique, { name, index: 0, isGated: false, waitImage });
    return dryRun(caches.pods.type, name, body, [...template.path, 'spec', 'podSpec']);
  });
  const claims = inlineTemplatesOf(set).map(({ path, templateSpec }) => {
    const name = `${set.metadata.name}-${suffix}`;
    return dryRun(CLAIMS, name, claimManifest(set, { name, labels: {} }, templateSpec), [...path, 'templateSpec']);
  });
  return (await Promise.all([...pods, ...claims])).find(Boolean);
}

const faults = new WeakMap<LiveObject, string[]>();

function faultsOf(set: LiveObject): string[] {
  return cached(faults, set, () => cliqueSetFaults(set).map(({ path, message }) => `${fieldName(path)}: ${message}`));
}

/** Whether the current spec may be acted on. The status records a template's hash only after it is validated. */
export function isAccepted(set: LiveObject): boolean {
  return textAt(set, 'status', 'currentGenerationHash') === templateOf(set).hash && faultsOf(set).length === 0;
}
