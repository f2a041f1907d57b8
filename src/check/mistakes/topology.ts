// Finds the topology constraints that Grove's validation refuses, and the gangs that no domain can hold.
import { shortageIn } from '../../cliques/model/domain-room.ts';
import { GROVE_GROUP, isCliqueSet } from '../../cliques/model/labels.ts';
import { gangScopes } from '../../cliques/model/pack-scopes.ts';
import { observeReplica } from '../../cliques/model/replica.ts';
import { templateOf } from '../../cliques/model/template.ts';
import {
  BINDING,
  namingConstraint,
  topologyFaults,
  topologyOf,
  type Topology,
  type TopologyFault,
} from '../../cliques/model/topology.ts';
import { cliqueSetFaults } from '../../cliques/model/validate.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { requestsOf } from '../../kube/nodes.ts';
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import { distinctBy } from '../../model/collections.ts';
import type { Guess } from '../../model/graph.ts';
import type { Path } from '../../model/json.ts';
import { originOf, type KubeObject } from '../../model/object.ts';
import { didYouMean } from '../../model/spelling.ts';
import { referenceTo } from '../phases/symptoms.ts';
import type { Mistake } from './mistake.ts';

type Words = Pick<Mistake, 'code' | 'because' | 'help'>;
type Fault = Words & Pick<Mistake, 'cause' | 'guess' | 'signature' | 'imposedBy'> & { readonly path: Path };

const ONE_BINDING = { code: 'unknown-topology', because: `One ${BINDING} gives a set its levels.` } as const;
const WORDS: Readonly<Record<TopologyFault['kind'], Words>> = {
  'no-name': { ...ONE_BINDING, help: `name a ${BINDING} in topologyName.` },
  'two-names': { ...ONE_BINDING, help: 'name the same one everywhere.' },
  'no-level': { ...ONE_BINDING, help: 'correct the domain, or add that level.' },
  'not-a-tier': { ...ONE_BINDING, help: 'require a wider domain, or only prefer this one.' },
  'too-wide': {
    code: 'constraint-too-wide',
    because: 'A constraint must be at least as narrow as those of its group and its set.',
    help: "narrow it, drop it, or widen the parent's.",
  },
};

/** `earlier` are the objects of the earlier revision, if one was given. */
export function topologyMistakes(
  objects: readonly KubeObject[],
  earlier: readonly KubeObject[] = [],
  snapshot?: Snapshot,
): Mistake[] {
  const keyOf = ({ object, signature }: Mistake): string => `${referenceTo(object)} ${signature}`;
  const old = new Set(mistakesAmong(earlier, snapshot).map(keyOf));
  return mistakesAmong(objects, snapshot).map((mistake) => ({ ...mistake, wasThere: old.has(keyOf(mistake)) }));
}

function mistakesAmong(objects: readonly KubeObject[], snapshot: Snapshot | undefined): Mistake[] {
  const bindings = objects.filter(({ kind }) => kind === BINDING);
  return objects.filter(isCliqueSet).flatMap((object) => {
    const { cluster, group, body } = object;
    const declared = bindings.filter((one) => one.group === group && one.cluster === cluster);
    const sought = { cluster, type: `${BINDING}.${group}`, home: '' };
    const find = (name: string): KubeObject | undefined =>
      declared.find((one) => one.name === name) ?? snapshot?.find({ ...sought, name });
    const topology = topologyOf(body, (name) => find(name)?.body);
    if (!topology) return [];
    const isSettled = snapshot?.has({ ...sought, name: topology.name ?? '' }) !== undefined;
    const faults = [...validationFaults(object, topology), ...(isSettled ? [] : strayName(topology, declared))];
    const all = faults.length > 0 || !snapshot || cluster ? faults : shortage(object, topology, snapshot);
    return all.map(({ path, ...fault }) => ({
      ...fault,
      object,
      outcome: 'cannot start',
      wasThere: false,
      origin: originOf({ object, path }),
    }));
  });
}

function validationFaults({ body, group }: KubeObject, topology: Topology): Fault[] {
  const usualOrder: Guess = {
    claim: `The levels of ${BINDING} ${topology.name ?? ''} are not known, and are taken to be in their usual order.`,
    settle: 'Add it to the input, or give a --snapshot that has it.',
  };
  const recentGrove: Guess = {
    claim: 'The set is taken to be new, and Grove to be a release that has topologyName.',
    settle: 'Older ones have a single topology, and need no name.',
  };
  const guesses: Partial<Record<TopologyFault['kind'], Guess>> = {
    'too-wide': topology.levels.length === 0 ? usualOrder : undefined,
    'no-name': group === GROVE_GROUP && topology.name === undefined ? recentGrove : undefined,
  };
  return [...topologyFaults(body, topology)].map(({ kind, path, message }) => ({
    ...WORDS[kind],
    path,
    cause: message,
    signature: message,
    guess: guesses[kind],
  }));
}

/** An input that has no binding at all leaves that to the cluster, so it is only listed as assumed. */
function strayName(topology: Topology, declared: readonly KubeObject[]): Fault[] {
  const { name, binding } = topology;
  if (name === undefined || binding || declared.length === 0) return [];
  const names = declared.map((one) => one.name);
  return [
    {
      ...ONE_BINDING,
      help: 'correct topologyName, or add that binding.',
      signature: `needs ${BINDING} ${name}`,
      path: [...namingConstraint(topology)!.path, 'topologyName'],
      cause: `${BINDING} ${name} is not among those of the input${didYouMean(name, names)}`,
      guess: { claim: 'The cluster is taken to have no other.', settle: 'Give a --snapshot.' },
    },
  ];
}

/** A scaled gang repeats a part of the base gang, so it fits if that does. */
function shortage({ body }: KubeObject, topology: Topology, snapshot: Snapshot): Fault[] {
  const { nodes } = snapshot;
  if (!nodes || templateOf(body).replicas === 0 || cliqueSetFaults(body).length > 0) return [];
  const replica = observeReplica(body as LiveObject, 0, { cliques: [], groups: [], podsOf: () => [] });
  const found = shortageIn(gangScopes(replica, topology).get(replica.name)!, nodes);
  if (!found) return [];
  const { scope, message } = found;
  const unoffered = distinctBy(scope.cliques, ({ template }) => template)
    .flatMap(({ template }) => [...requestsOf(template.podSpec).keys()])
    .find((resource) => !nodes.some(({ room }) => room.has(resource)));
  const settle = 'If that is not so, accept the finding in tideway.yaml.';
  const claim = hasAutoscaler(snapshot)
    ? 'The cluster has a node autoscaler, which is taken to add no nodes that would do.'
    : unoffered && `No node offers ${unoffered}, and nothing is taken to bring it.`;
  return [
    {
      code: 'no-domain-fits',
      path: topology.constraints.get(scope.template)!.path,
      cause: message,
      because: 'It counts minAvailable pods against all that the nodes of the snapshot can allocate.',
      imposedBy: 'Kubernetes',
      help: 'require a wider domain or only prefer this one, ask for less, or add nodes.',
      signature: `fits no ${scope.required.domain}: ${scope.title}`,
      guess: claim ? { claim, settle } : undefined,
    },
  ];
}

function hasAutoscaler(snapshot: Snapshot): boolean {
  const status = { type: 'ConfigMap', name: 'cluster-autoscaler-status', home: 'kube-system' };
  return (
    snapshot.find(status) !== undefined ||
    snapshot.serves({ type: 'NodePool.karpenter.sh' }) === true ||
    snapshot.ofType('Deployment.apps').some(({ name }) => name.includes('cluster-autoscaler'))
  );
}
