// A policy that isolates pods blocks their connections from its creation until a policy that allows them exists.
import { isolates, mayAllow, NETWORK_POLICY, type Direction, type Peer } from '../../kube/network-policy.ts';
import { distinct } from '../../model/collections.ts';
import type { Guess } from '../../model/graph.ts';
import { listAt, numberAt, valueAt } from '../../model/json.ts';
import { anyOf, type Content } from '../../model/need.ts';
import { nameOf, type KubeObject, type StringMap } from '../../model/object.ts';
import { workloadOf, type Workload } from '../../model/workload.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { callsKubectl } from '../kubernetes/kubectl-calls.ts';
import type { ServiceBackends } from '../kubernetes/service-backends.ts';
import { guessOf, type Connection } from './connections.ts';
import { isHeadless } from '../containers/service-names.ts';

const DNS_NAMESPACES = ['kube-system', 'openshift-dns'];
const DNS_PORTS = [53, 5353];
const API_PORTS = [443, 6443, 8443];
/** The policies of network plugins, and Kubernetes' policies for administrators. They are not read. */
const OTHER_POLICY =
  /NetworkPolicy\.(cilium\.io|(crd\.)?projectcalico\.org|crd\.antrea\.io|policy\.networking\.k8s\.io)$/;

const NO_OTHER_POLICY: Guess = {
  claim:
    'No policy of the input allows this, and it is taken that none on the cluster does, and that policies are enforced.',
  settle: 'Add a policy that allows it. If the cluster has one, `accept` this in tideway.yaml.',
};

/** One end of a connection, where the policies of its namespace apply. */
interface Passage {
  readonly pods: Workload;
  readonly direction: Direction;
  /** Any one of them may be the other end. */
  readonly peers: readonly Peer[];
  readonly ports?: readonly number[];
  /** Fits "It must reach …". */
  readonly destination: string;
  readonly guess?: Guess;
}

export class NetworkPolicies {
  readonly isEmpty: boolean;
  readonly #builder: NeedsBuilder;
  readonly #backends: ServiceBackends;
  readonly #otherTypes: readonly string[];

  constructor(builder: NeedsBuilder, backends: ServiceBackends) {
    this.#builder = builder;
    this.#backends = backends;
    this.isEmpty = builder.index.ofType(NETWORK_POLICY).length === 0;
    this.#otherTypes = builder.index.samples().flatMap(({ type }) => (OTHER_POLICY.test(type) ? type : []));
  }

  guard(client: Workload, connections: readonly Connection[]): void {
    if (this.isEmpty || isOnHostNetwork(client)) return;
    const needed = connections.filter(({ mustSucceed }) => mustSucceed);
    const out = { pods: client, direction: 'Egress' } as const;
    const passages = needed.flatMap((connection) => this.#passagesOf(client, connection));
    const lookUp = needed.find(({ host }) => !/^([\d.]+|localhost)$/.test(host));
    if (lookUp) {
      const peers = DNS_NAMESPACES.map((namespace) => ({ namespace }));
      const guess = lookUp.isKnown ? undefined : guessOf(client.object, lookUp.service!);
      passages.push({ ...out, peers, ports: DNS_PORTS, destination: "the cluster's DNS", guess });
    }
    if (callsKubectl(this.#builder.index, client)) {
      // Whether a selector of pods can stand for the API server depends on the network plugin.
      const peers = [{}, { namespace: 'kube-system' }, { namespace: 'default' }];
      passages.push({ ...out, peers, ports: API_PORTS, destination: 'the API server' });
    }
    for (const passage of passages) this.#addGuards(client.object, passage);
  }

  #passagesOf(client: Workload, { service, statefulSet, demand, port, isKnown }: Connection): Passage[] {
    if (!service || demand === 'name') return [];
    const behind = statefulSet ? [statefulSet] : (this.#backends.at(service)[1]?.targets ?? []);
    const servers = behind.flatMap((object) => workloadOf(object) ?? []);
    if (servers.length === 0 || behind.includes(client.object) || servers.some(isOnHostNetwork)) return [];
    const common = {
      ports: podPortsOf(service, port),
      destination: nameOf(service),
      guess: isKnown ? undefined : guessOf(client.object, service),
    };
    const egress: Passage = {
      ...common,
      pods: client,
      direction: 'Egress',
      peers: servers.map((one) => this.#peer(one)),
    };
    // With several backends, any one that lets the client in is enough.
    if (servers.length > 1) return [egress];
    return [egress, { ...common, pods: servers[0]!, direction: 'Ingress', peers: [this.#peer(client)] }];
  }

  #peer(workload: Workload): Peer {
    const { object } = workload;
    const [declared] = this.#builder.index.find(object, 'Namespace', object.namespace);
    return { namespace: object.namespace, namespaceLabels: declared?.labels, podLabels: labelsOfPods(workload) };
  }

  #addGuards(subject: KubeObject, { pods, direction, peers, ports, destination, guess }: Passage): void {
    const builder = this.#builder;
    const labels = labelsOfPods(pods);
    const applies = (policy?: KubeObject): boolean => !!policy && isolates(policy, labels, direction);
    const allows = (policy?: KubeObject): boolean =>
      !!policy &&
      (policy.type !== NETWORK_POLICY ||
        (applies(policy) && peers.some((peer) => mayAllow(policy, direction, peer, ports))));
    const inEither = (test: typeof applies) => (policy: KubeObject) => test(policy) || test(builder.formerOf(policy));

    const policies = [NETWORK_POLICY, ...this.#otherTypes].flatMap((type) => builder.index.within(pods.object, type));
    const allowing = policies.filter(inEither(allows));
    const isolating = policies.filter((policy) => policy.type === NETWORK_POLICY && inEither(applies)(policy));
    const denying = isolating.filter((policy) =>
      [policy, builder.formerOf(policy)].some((one) => applies(one) && !allows(one)),
    );
    // Two guesses, that it connects and that nothing outside allows that, are too little to speak of.
    if (denying.length === 0 || (allowing.length === 0 && guess)) return;

    const content: Content = { name: `a rule that lets ${nameOf(subject)} reach ${destination}`, isIn: allows };
    const backend =
      allowing.length > 0
        ? builder.withContent(anyOf(allowing, 'exists'), content)
        : { ...anyOf(denying, 'exists'), content };
    for (const guard of denying) {
      const former = builder.formerOf(guard);
      const revision = !former || applies(former) === applies(guard) ? undefined : applies(guard) ? 'new' : 'old';
      const because = `It must reach ${destination}, and ${nameOf(guard)} denies the ${direction.toLowerCase()} of ${nameOf(pods.object)} unless a policy allows it.`;
      const reason = {
        ...byKubernetes(because, { object: guard, path: ['spec', 'podSelector'] }, [subject, guard]),
        code: 'traffic-denied',
        guess: allowing.length > 0 ? guess : NO_OTHER_POLICY,
      };
      builder.guards.push({ guard, subject, blocks: 'ready', backend, revision, reason });
    }
  }
}

/** Policies do not apply to such pods, or not in the same way under every network plugin. */
function isOnHostNetwork({ spec }: Workload): boolean {
  return valueAt(spec, 'hostNetwork') === true;
}

function labelsOfPods({ object, podLabels }: Workload): StringMap {
  if (object.type !== 'Job.batch') return podLabels;
  return { ...podLabels, 'job-name': object.name, 'batch.kubernetes.io/job-name': object.name };
}

/** Policies see the port of the pod, and not that of the Service. Returns `undefined` if it may be any. */
function podPortsOf(service: KubeObject, port: number | undefined): number[] | undefined {
  if (isHeadless(service)) return port ? [port] : undefined;
  const entries = listAt(service.body, 'spec', 'ports').filter((entry) => !port || numberAt(entry, 'port') === port);
  const targets = entries.map((entry) => valueAt(entry, 'targetPort') ?? valueAt(entry, 'port'));
  return targets.length > 0 && targets.every((target) => typeof target === 'number') ? distinct(targets) : undefined;
}
