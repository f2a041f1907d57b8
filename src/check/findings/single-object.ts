import { isCliqueSet } from '../../cliques/model/labels.ts';
import { orderFaults, type OrderFault } from '../../cliques/model/order-faults.ts';
import { hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { DEPLOYERS } from '../../deployers/index.ts';
import { CRD, refusedCrdChanges } from '../../kube/crd.ts';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import type { Graph } from '../../model/graph.ts';
import { valueAt, type Path } from '../../model/json.ts';
import { nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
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

/** Reports the changes that the API server refuses however often they are sent. */
export function refusedChangeFindings({ root, plan, graph }: PhaseAnalysis): Finding[] {
  return allStacks([root]).flatMap((stack) =>
    stack.objects.flatMap((object): Finding[] => {
      const old = plan.input.former?.get(object.key);
      if (!old || !plan.input.existing?.has(object.key) || plan.notUpdated.has(object)) return [];
      const { avoidsPatch, recreateAnnotation, remedies } = DEPLOYERS[stack.deployer];
      const runsAnew = remedies.hookSyntax !== undefined && hookTypesOf(object) !== undefined;
      const expires = valueAt(old.body, 'spec', 'ttlSecondsAfterFinished') !== undefined;
      if (runsAnew || expires || avoidsPatch(object, stack.owner)) return [];
      return refusalsOf(old, object, recreateAnnotation).map(({ code, fields, because, help, guess }) => {
        const kind = guess ? 'unproven' : 'deadlock';
        const links = fields.map(({ path, what }) => ({
          path,
          message: `${nameOf(object)} cannot be applied, since ${what}`,
        }));
        return {
          phase: 'update',
          ...deadlockIn(object, graph, { event: 'applied', because, imposedBy: 'Kubernetes' }, links),
          kind,
          code,
          help,
          guess,
          isLoop: false,
          message: headline('update', kind, stack.deployer),
          signatures: [signatureOf('update', object, undefined)],
        };
      });
    }),
  );
}

interface Refusal extends Pick<Finding, 'code' | 'help' | 'guess'> {
  readonly fields: readonly { path: Path; what: string }[];
  readonly because: string;
}

function refusalsOf(old: KubeObject, { type, body }: KubeObject, recreateAnnotation: string | undefined): Refusal[] {
  const ofCrd = type === CRD ? refusedCrdChanges(old.body, body) : [];
  const paths = [
    ...immutableChanges(type, old.body, body),
    ...ofCrd.flatMap(({ path, version }) => (version ? [] : [path])),
  ];
  // To delete a CRD is to delete all objects of its kind.
  const orRecreate =
    recreateAnnotation && type !== CRD ? `, or have it deleted and made again with ${recreateAnnotation}` : '';
  const immutable: Refusal = {
    code: 'immutable-field',
    fields: paths.map((path) => ({ path, what: `${path.join('.')} has changed` })),
    because: 'That field is immutable.',
    help: `undo the change, or give the object a new name${orRecreate}.`,
  };

  const removed = ofCrd.filter(({ version }) => version);
  const stored = removed.filter(({ isCertain }) => isCertain);
  const shown = stored.length > 0 ? stored : removed;
  const versions = listed(shown.map(({ version }) => version!));
  const guess = {
    claim: `The cluster is taken to have stored objects as ${versions} in some earlier revision.`,
    settle: `See whether \`kubectl get crd ${old.name} -o jsonpath={.status.storedVersions}\` lists it.`,
  };
  const storedVersion: Refusal = {
    code: 'stored-version-removed',
    fields: shown.map(({ path, version }) => ({ path, what: `it no longer has the version ${version}` })),
    because: 'A version cannot leave a CRD while status.storedVersions lists it.',
    help: `keep ${versions} with storage: false, rewrite the stored objects, take it out of status.storedVersions, and remove it in a later update.`,
    guess: stored.length > 0 ? undefined : guess,
  };
  return [immutable, storedVersion].filter(({ fields }) => fields.length > 0);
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
