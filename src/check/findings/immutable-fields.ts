import { hookTypesOf, isSkipped, syncOption } from '../../deployers/argocd/annotations.ts';
import { asksToBeRecreated, RECREATE } from '../../deployers/tideway/deletion-annotations.ts';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import type { Graph } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { allStacks, type DeployerName, type Stack } from '../../model/stack.ts';
import { objectsIn } from '../phases/analysis.ts';
import { signatureOf } from '../phases/symptoms.ts';
import { headline } from './describe.ts';
import type { Finding } from './finding.ts';

const FLUX_FORCE = 'kustomize.toolkit.fluxcd.io/force';
const KAPP_UPDATE = 'kapp.k14s.io/update-strategy';

/** The mark with which each deployer deletes an object and makes it again. */
const RECREATING: Partial<Record<DeployerName, string>> = {
  argocd: 'argocd.argoproj.io/sync-options: Force=true,Replace=true',
  flux: `${FLUX_FORCE}: enabled`,
  kapp: `${KAPP_UPDATE}: fallback-on-replace`,
  tideway: `${RECREATE}: "true"`,
};

/** The writes of an update that the API server will refuse, however often they are sent. */
export function immutableFindings(before: Stack, after: Stack, graph: Graph): Finding[] {
  const former = new Map(objectsIn([before]).map((object) => [object.key, object]));
  return allStacks([after]).flatMap((stack) =>
    stack.objects.flatMap((object): Finding[] => {
      const old = former.get(object.key);
      const changes = old ? immutableChanges(object.type, old.body, object.body) : [];
      if (!old || changes.length === 0 || isMadeAnew(old, object, stack)) return [];
      const chain = changes.map((path) => ({
        object,
        event: 'applied' as const,
        text: `${nameOf(object)} cannot be applied, since ${path.join('.')} has changed`,
        because: 'That field is immutable.',
        imposedBy: 'Kubernetes',
        origin: originOf({ object, path }),
        objects: [object],
      }));
      const mark = RECREATING[stack.deployer];
      return [
        {
          phase: 'update',
          kind: 'deadlock',
          code: 'immutable-field',
          message: headline('update', 'deadlock', stack.deployer),
          chain,
          isLoop: false,
          objects: [object],
          needers: [object],
          needed: [],
          signatures: [signatureOf('update', object, undefined)],
          graph,
          events: [graph.events.findIndex((event) => event.object === object)].filter((event) => event >= 0),
          help: `undo the change, or give the object a new name${mark ? `, or have it deleted and made again with ${mark}` : ''}.`,
        },
      ];
    }),
  );
}

function isMadeAnew(old: KubeObject, object: KubeObject, { deployer, owner }: Stack): boolean {
  const { annotations, labels } = object;
  const isHook = deployer === 'argocd' || deployer === 'helm' || deployer === 'tideway';
  if (isHook && (hookTypesOf(object) || isSkipped(object))) return true;
  if (valueAt(old.body, 'spec', 'ttlSecondsAfterFinished') !== undefined) return true;
  switch (deployer) {
    case 'argocd':
      return (
        syncOption('Force', object, owner) === 'true' || valueAt(owner?.body, 'spec', 'ignoreDifferences') !== undefined
      );
    case 'flux':
      return (
        (annotations[FLUX_FORCE] ?? labels[FLUX_FORCE])?.toLowerCase() === 'enabled' ||
        valueAt(owner?.body, 'spec', 'force') === true ||
        /^(ifnotpresent|ignore)$/i.test(annotations['kustomize.toolkit.fluxcd.io/ssa'] ?? '')
      );
    case 'kapp':
      return !!annotations[KAPP_UPDATE] || 'kapp.k14s.io/versioned' in annotations;
    case 'eno':
      return annotations['eno.azure.io/disable-updates'] === 'true';
    default:
      return deployer === 'tideway' && asksToBeRecreated(object);
  }
}
