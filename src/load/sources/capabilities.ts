import { textAt, textsAt, type Json } from '../../model/json.ts';
import type { Capabilities } from '../config/load-options.ts';
import type { LoadContext } from '../context/load-context.ts';

/**
 * The `.Capabilities` for a chart that is rendered without `lookup`. The `kubeVersion` and `apiVersions` of an
 * Application's `helm` or `kustomize` block, given as `stated`, win over the cluster's.
 */
export async function capabilitiesOf(
  cluster: string | undefined,
  context: LoadContext,
  stated?: Json,
): Promise<Partial<Capabilities>> {
  const actual = await context.options.live?.capabilities?.(cluster);
  const apiVersions = textsAt(stated, 'apiVersions');
  return {
    kubeVersion: textAt(stated, 'kubeVersion') || actual?.kubeVersion,
    apiVersions: apiVersions.length > 0 ? apiVersions : actual?.apiVersions,
  };
}
