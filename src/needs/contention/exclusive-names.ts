// What only one object can have: a node port, an address, or what a rule names.
import { hasNodePorts } from '../../kube/quota.ts';
import { INGRESS } from '../../kube/snapshot/records.ts';
import { cached, distinct, pushTo } from '../../model/collections.ts';
import { A_GUESS, type Reason } from '../../model/graph.ts';
import { listAt, numberAt, textAt, textsAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { byKubernetes, byRule, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn } from '../builder/object-index.ts';
import type { Rule, Selector } from '../rules/rule.ts';
import { namesFrom, rulesAbout, selects, selectsType } from '../rules/selector.ts';
import { adviceOnHolder } from './advice.ts';
import { routesOf } from './ingress-hosts.ts';
import { revisionsOf, type Revisions } from './revisions.ts';

interface Exclusive {
  /** The objects of the input that may take it. */
  readonly objects: readonly KubeObject[];
  /** Whether a second taker is refused, or only does not become ready. */
  readonly to: 'apply' | 'ready';
  /** Returns what a manifest takes, each in words such as "node port 30080". */
  readonly takenBy: (manifest: KubeObject) => string[];
  readonly reason: Reason;
  readonly failsDryRun: boolean;
  /** Set if a setting outside the input can switch it off. */
  readonly isOptional?: boolean;
}

// From pkg/registry/core/service/storage/alloc.go of kubernetes/kubernetes. A node port is taken for all protocols.
const OF_SERVICES: readonly Omit<Exclusive, 'objects'>[] = [
  {
    takenBy: ({ body }) =>
      [
        ...listAt(body, 'spec', 'ports').map((port) => numberAt(port, 'nodePort')),
        numberAt(body, 'spec', 'healthCheckNodePort'),
      ].flatMap((port) => (port && hasNodePorts(body) ? `node port ${port}` : [])),
    to: 'apply',
    reason: byKubernetes('The API server gives a node port to one Service.'),
    failsDryRun: true,
  },
  {
    takenBy: ({ body }) =>
      [textAt(body, 'spec', 'clusterIP'), ...textsAt(body, 'spec', 'clusterIPs')].flatMap((address) =>
        address && /^[\da-f]*[.:][\da-f.:]+$/i.test(address) ? `the cluster IP ${address}` : [],
      ),
    to: 'apply',
    reason: byKubernetes('The API server gives a cluster IP to one Service.'),
    failsDryRun: false,
  },
  {
    takenBy: ({ body }) => {
      const address = textAt(body, 'spec', 'type') === 'LoadBalancer' && textAt(body, 'spec', 'loadBalancerIP');
      const ports = address ? listAt(body, 'spec', 'ports') : [];
      return ports.map(
        (port) => `the address ${address}:${numberAt(port, 'port')}/${textAt(port, 'protocol') ?? 'TCP'}`,
      );
    },
    to: 'ready',
    reason: byKubernetes('A load balancer gives an address and port to one Service.'),
    failsDryRun: false,
    isOptional: true,
  },
];

export function exclusiveNames(builder: NeedsBuilder): void {
  for (const exclusive of exclusivesOf(builder)) if (exclusive.objects.length > 1) contend(builder, exclusive);
}

function exclusivesOf(builder: NeedsBuilder): Exclusive[] {
  const ofRules = builder.options.rules.flatMap((rule) => (rule.source !== 'former' && ofRule(builder, rule)) || []);
  return [
    ...OF_SERVICES.map((one) => ({ ...one, objects: builder.index.ofType('Service') })),
    ...ofRules,
    ...ofAnyController(builder),
  ];
}

/** Within one input a shared host is likely to be meant, so this is only for those that others have on a cluster. */
function ofAnyController({ index, options: { snapshot } }: NeedsBuilder): Exclusive[] {
  const objects = index.ofType(INGRESS);
  if (!snapshot || !objects.some((ingress) => snapshot.recordOf(ingress))) return [];
  const guess = {
    claim:
      'Its controller is taken to refuse a host and path that another Ingress has, or to serve only one of the two.',
    settle: 'If each gets an address of its own, accept the finding in tideway.yaml.',
  };
  const reason = { ...byKubernetes('A request goes to one Ingress.'), imposedBy: A_GUESS, guess };
  return [{ objects, to: 'apply', takenBy: (ingress) => routesOf(ingress, snapshot), reason, failsDryRun: false }];
}

function ofRule({ index }: NeedsBuilder, rule: Rule): Exclusive | undefined {
  if (!rule.exclusive) return undefined;
  const { namesFrom: source, to = 'apply', onlyWith, unless } = rule.exclusive;
  const types = index.samples().filter((sample) => selectsType(rule.match, sample));
  if (types.length === 0) return undefined;
  const isAccompanied = (selector: Selector): ((manifest: KubeObject) => boolean) => {
    const candidates = index.objects.filter((one) => selects({ ...selector, where: undefined }, one));
    return (manifest) => candidates.some((one) => one.cluster === manifest.cluster && selects(selector, one, manifest));
  };
  const [isEnabled, isExempt] = [onlyWith, unless].map((selector) => selector && isAccompanied(selector));
  const applies = (manifest: KubeObject): boolean =>
    rulesAbout(manifest, [rule]).length > 0 && isEnabled?.(manifest) !== false && !isExempt?.(manifest);
  return {
    objects: types.flatMap(({ type }) => index.ofType(type)),
    to,
    takenBy: (manifest) => (applies(manifest) ? namesFrom(source, manifest) : []),
    reason: byRule(rule, `Rule ${rule.name} allows that to one object.`),
    failsDryRun: true,
    isOptional: rule.source === 'shipped',
  };
}

function contend(builder: NeedsBuilder, exclusive: Exclusive): void {
  const { objects, to, failsDryRun } = exclusive;
  const taken = new Map<KubeObject, string[]>();
  const takenBy = (manifest?: KubeObject): string[] =>
    manifest ? cached(taken, manifest, () => distinct(exclusive.takenBy(manifest))) : [];
  const all = revisionsOf(builder, objects);
  const holders = new Map<string, Revisions[]>();
  for (const one of all) for (const what of takenBy(one.before)) pushTo(holders, keyIn(one.object, what), one);

  for (const one of all) {
    const { object: subject, before, after } = one;
    const met = new Set<Revisions>();
    // What it had already, it had beside any other holder.
    for (const what of takenBy(after).filter((name) => !takenBy(before).includes(name))) {
      const [holder] = holders.get(keyIn(subject, what)) ?? [];
      pushTo(holders, keyIn(subject, what), one);
      if (!holder || met.has(holder)) continue;
      met.add(holder);
      const isKept = takenBy(holder.after).includes(what);
      const isCopy = !takenBy(holder.before).includes(what) && holder.object.namespace !== subject.namespace;
      // Without its webhook a controller serves only one of the two, which is no better for the Ingress that runs.
      const isRunning = builder.options.snapshot?.recordOf(holder.object) !== undefined;
      const claim = isCopy
        ? `The namespaces ${holder.object.namespace} and ${subject.namespace} are taken to be on one cluster.`
        : isKept &&
          !isRunning &&
          exclusive.isOptional &&
          'One controller is taken to serve both, and to refuse duplicates.';
      builder.contentions.push({
        ...{ subject, to, holders: [holder.object], count: 1, isKept, failsDryRun },
        reason: {
          ...exclusive.reason,
          because: `${nameOf(holder.object)} has ${what}. ${exclusive.reason.because}`,
          objects: [subject, holder.object],
          code: 'already-taken',
          guess: claim
            ? { claim, settle: 'If that is not so, accept the finding in tideway.yaml.' }
            : exclusive.reason.guess,
          contested: { advice: adviceOnHolder(subject, holder, isKept, what) },
        },
      });
    }
  }
}
