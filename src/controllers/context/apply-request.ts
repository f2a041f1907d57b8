import type { ImportedRelease } from '../../engine/adopt/imported-release.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import type { StackId } from '../../model/stack.ts';
import type { CompositionMetadata } from '../../revision/composition.ts';
import type { Desired } from '../../revision/revision.ts';
import type { Composition } from '../api/types.ts';
import type { CompositionContext } from './context.ts';
import { LEDGER_CHECKSUM } from './ledger-checksum.ts';
import { adviseFields } from './status-messages.ts';

const BOOKKEEPING = [LEDGER_CHECKSUM, 'kubectl.kubernetes.io/last-applied-configuration'];

export function compositionMetadataOf({ metadata }: Composition): CompositionMetadata {
  const { name, namespace, labels = {} } = metadata;
  const stated = Object.entries(metadata.annotations ?? {});
  const annotations = Object.fromEntries(stated.filter(([key]) => !BOOKKEEPING.some((own) => key.startsWith(own))));
  return { name, namespace, labels, annotations };
}

export function targetNamespaceOf({ metadata, spec }: Composition): string {
  return spec.targetNamespace || metadata.namespace;
}

/** Allows an empty stack, because the whole output was checked before the resource filter was applied. */
export function requestFor({ filter }: CompositionContext, composition: Composition, desired: Desired): ApplyRequest {
  const { adopt, allowDelete } = composition.spec;
  return { id: filter.stackOf(composition), desired, adopt, allowDelete, allowEmpty: true };
}

/** Clients for the cluster that a Composition deploys to, with only its tenant's permissions. */
export async function tenantEngineClients(
  { clients: access, runtime }: CompositionContext,
  composition: Composition,
): Promise<Clients> {
  const { cluster } = await access.target(composition);
  return { cluster, clock: runtime.clock, rules: shippedRules(), advise: adviseFields };
}

/** The Helm release that a Composition's chart is rendered as, and that `spec.adopt` takes over. */
export function helmReleaseOf(composition: Composition): StackId {
  const name = composition.spec.git?.helm?.releaseName ?? composition.metadata.name;
  return { namespace: targetNamespaceOf(composition), name };
}

/** Drops the objects of other resource filters from an imported release, since this filter would prune them. */
export function filterImportedRelease(
  predecessor: ImportedRelease,
  { filter }: CompositionContext,
  composition: Composition,
): ImportedRelease {
  const metadata = compositionMetadataOf(composition);
  return { ...predecessor, entries: predecessor.entries.filter(({ object }) => filter.selects(object, metadata)) };
}
