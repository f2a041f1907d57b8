import { isCliqueSet } from '../../cliques/model/labels.ts';
import { orderFaults, type OrderFault } from '../../cliques/model/validate.ts';
import { hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { DEPLOYERS } from '../../deployers/index.ts';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import type { Graph } from '../../model/graph.ts';
import { valueAt, type Path } from '../../model/json.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { allStacks, objectsIn, type Stack } from '../../model/stack.ts';
import type { Link } from '../../prove/describe-waits.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import { signatureOf } from '../phases/symptoms.ts';
import { headline } from './describe.ts';
import type { Finding } from './finding.ts';

const WORDS: Readonly<Record<OrderFault['code'], { because: string; help: string }>> = {
  'clique-cycle': {
    because: 'A clique starts once minAvailable pods of each parent are Ready.',
    help: 'drop one of these entries of startsAfter.',
  },
  'unknown-clique': {
    because: 'Only the cliques of the same set can be named.',
    help: 'correct the name, or add that clique.',
  },
  'unreachable-quorum': {
    because: 'Below minAvailable it never counts as available.',
    help: 'lower minAvailable, or raise the replicas.',
  },
};

export function cliqueFindings(root: Stack, graph: Graph): Finding[] {
  const sets = objectsIn([root]).filter(isCliqueSet);
  return sets.flatMap((object) =>
    orderFaults(object.body).map((fault): Finding => {
      const { code, loop } = fault;
      const { because, help } = WORDS[code];
      const cause = { event: 'ready', because, imposedBy: 'author' } as const;
      return {
        phase: 'install',
        ...deadlockIn(object, graph, cause, loop ?? [fault]),
        code,
        message: `${nameOf(object)} cannot start`,
        isLoop: loop !== undefined,
        signatures: [`${signatureOf('install', object, undefined)} ${fault.message}`],
        help,
      };
    }),
  );
}

/** Reports the changes to immutable fields, which the API server refuses however often they are sent. */
export function immutableFindings(before: Stack, after: Stack, { graph, plan }: PhaseAnalysis): Finding[] {
  const isThere = ({ key }: KubeObject): boolean => plan.input.existing?.has(key) ?? true;
  const former = new Map(
    objectsIn([before])
      .filter(isThere)
      .map((object) => [object.key, object]),
  );
  return allStacks([after]).flatMap((stack) =>
    stack.objects.flatMap((object): Finding | [] => {
      const old = former.get(object.key);
      const changes = old ? immutableChanges(object.type, old.body, object.body) : [];
      const { avoidsPatch, recreateAnnotation, remedies } = DEPLOYERS[stack.deployer];
      const runsAnew = remedies.hookSyntax !== undefined && hookTypesOf(object) !== undefined;
      const expires = valueAt(old?.body, 'spec', 'ttlSecondsAfterFinished') !== undefined;
      if (changes.length === 0 || runsAnew || expires || avoidsPatch(object, stack.owner)) return [];
      const fields = changes.map((path) => ({
        path,
        message: `${nameOf(object)} cannot be applied, since ${path.join('.')} has changed`,
      }));
      const cause = { event: 'applied', because: 'That field is immutable.', imposedBy: 'Kubernetes' } as const;
      const orRecreate = recreateAnnotation ? `, or have it deleted and made again with ${recreateAnnotation}` : '';
      return {
        phase: 'update',
        ...deadlockIn(object, graph, cause, fields),
        code: 'immutable-field',
        message: headline('update', 'deadlock', stack.deployer),
        isLoop: false,
        signatures: [signatureOf('update', object, undefined)],
        help: `undo the change, or give the object a new name${orRecreate}.`,
      };
    }),
  );
}

/** Returns the fields of a deadlock that lies in one object alone. Its chain has a link for each faulty field. */
function deadlockIn(
  object: KubeObject,
  graph: Graph,
  cause: Pick<Link, 'event' | 'because' | 'imposedBy'>,
  fields: readonly { path: Path; message: string }[],
): Pick<Finding, 'kind' | 'chain' | 'objects' | 'needers' | 'needed' | 'graph' | 'events'> {
  const objects = [object];
  const chain = fields.map(({ path, message: text }) => ({
    object,
    text,
    ...cause,
    origin: originOf({ object, path }),
    objects,
  }));
  const events = [graph.events.findIndex((event) => event.object === object)].filter((event) => event >= 0);
  return { kind: 'deadlock', chain, objects, needers: objects, needed: [], graph, events };
}
