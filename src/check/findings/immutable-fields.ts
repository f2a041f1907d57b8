import { hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { DEPLOYERS } from '../../deployers/index.ts';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import type { Graph } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import { nameOf, originOf } from '../../model/object.ts';
import { allStacks, objectsIn, type Stack } from '../../model/stack.ts';
import { signatureOf } from '../phases/symptoms.ts';
import { headline } from './describe.ts';
import { deadlockIn, type Finding } from './finding.ts';

/** Reports the changes to immutable fields, which the API server refuses however often they are sent. */
export function immutableFindings(before: Stack, after: Stack, graph: Graph): Finding[] {
  const former = new Map(objectsIn([before]).map((object) => [object.key, object]));
  return allStacks([after]).flatMap((stack) =>
    stack.objects.flatMap((object): Finding[] => {
      const old = former.get(object.key);
      const changes = old ? immutableChanges(object.type, old.body, object.body) : [];
      const { avoidsPatch, recreateAnnotation, remedies } = DEPLOYERS[stack.deployer];
      const runsAnew = remedies.hookSyntax !== undefined && hookTypesOf(object) !== undefined;
      const expires = valueAt(old?.body, 'spec', 'ttlSecondsAfterFinished') !== undefined;
      if (changes.length === 0 || runsAnew || expires || avoidsPatch(object, stack.owner)) return [];
      const chain = changes.map((path) => ({
        object,
        event: 'applied' as const,
        text: `${nameOf(object)} cannot be applied, since ${path.join('.')} has changed`,
        because: 'That field is immutable.',
        imposedBy: 'Kubernetes',
        origin: originOf({ object, path }),
        objects: [object],
      }));
      const orRecreate = recreateAnnotation ? `, or have it deleted and made again with ${recreateAnnotation}` : '';
      return [
        {
          phase: 'update',
          ...deadlockIn(object, graph),
          code: 'immutable-field',
          message: headline('update', 'deadlock', stack.deployer),
          chain,
          isLoop: false,
          signatures: [signatureOf('update', object, undefined)],
          help: `undo the change, or give the object a new name${orRecreate}.`,
        },
      ];
    }),
  );
}
