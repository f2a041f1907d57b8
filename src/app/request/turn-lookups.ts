import { typeDefinedBy } from '../../kube/crd.ts';
import { sleep, type Clock } from '../../model/clock.ts';
import { fromJsonText, listAt, textAt, valueAt } from '../../model/json.ts';
import { typeOf, type KubeObject } from '../../model/object.ts';
import type { SourceLookups } from './source-lookups.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
const PAUSES = [20, 50, 100, 200, 400, 800];

/** The cluster as a release finds it at its turn. Discovery lists a kind only a moment after its CRD is established. */
export async function lookupsAtTurn(
  crds: readonly KubeObject[],
  afresh: () => SourceLookups,
  clock: Clock,
  signal: AbortSignal,
): Promise<SourceLookups> {
  const served = crds.filter(({ body }) => listAt(body, 'spec', 'versions').some((each) => valueAt(each, 'served')));
  for (const pause of served.length > 0 ? PAUSES : []) {
    const { status, body } = await afresh().get('/apis', AGGREGATED);
    const groups = status === 200 ? listAt(fromJsonText(body), 'items') : [];
    const types = new Set(
      groups.flatMap((group) =>
        listAt(group, 'versions')
          .flatMap((version) => listAt(version, 'resources'))
          .map((each) =>
            typeOf({
              group: textAt(group, 'metadata', 'name') ?? '',
              kind: textAt(each, 'responseKind', 'kind') ?? '',
            }),
          ),
      ),
    );
    if (groups.length === 0 || served.every((crd) => types.has(typeDefinedBy(crd)))) break;
    await sleep(clock, pause, signal);
  }
  return afresh();
}
