// Multi-node NVLink: the cliques that name one group share a ComputeDomain in each replica of their set.
import { listAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import type { CliqueApi } from './labels.ts';
import { withClaims } from './pod-claims.ts';

const POD_CLAIM = 'mnnvl-claim';
const OPT_OUT = 'none';

/** An annotation on a set, a scaling group or a clique, and a label on the ComputeDomain. */
export const mnnvlGroupKey = ({ group }: CliqueApi): string => `${group}/mnnvl-group`;

function requestsGpu(container: Json): boolean {
  const amounts = ['limits', 'requests'].map((kind) => valueAt(container, 'resources', kind, 'nvidia.com/gpu'));
  return amounts.some(
    (amount) => (typeof amount === 'string' || typeof amount === 'number') && parseFloat(`${amount}`) > 0,
  );
}

/** Returns the group of a clique that requests GPUs. `annotations` go from the clique's to the set's; the first wins. */
export function mnnvlGroupOf(
  api: CliqueApi,
  podSpec: JsonObject,
  annotations: readonly (Json | undefined)[],
): string | undefined {
  const name = annotations.map((each) => textAt(each, mnnvlGroupKey(api))).find((one) => one !== undefined);
  const containers = [...listAt(podSpec, 'containers'), ...listAt(podSpec, 'initContainers')];
  return name !== OPT_OUT && containers.some(requestsGpu) ? name : undefined;
}

/** Gives the containers that request GPUs a channel. NVIDIA's driver makes the template, under the domain's name. */
export function withChannel(podSpec: JsonObject, domain: string | undefined): JsonObject {
  if (!domain || domainOf(podSpec)) return podSpec;
  return withClaims(podSpec, [{ name: POD_CLAIM, resourceClaimTemplateName: domain }], requestsGpu);
}

/** Returns the ComputeDomain in which a pod spec claims a channel. */
export function domainOf(podSpec: Json | undefined): string | undefined {
  const claim = listAt(podSpec, 'resourceClaims').find((one) => textAt(one, 'name') === POD_CLAIM);
  return textAt(claim, 'resourceClaimTemplateName');
}
