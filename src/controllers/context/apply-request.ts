import type { Cluster } from '../../cluster/port.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import type { Clock } from '../../model/clock.ts';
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

export function engineClients(cluster: Cluster, clock: Clock): Clients {
  return { cluster, clock, rules: shippedRules(), advise: adviseFields };
}
