// What the API server or a webhook gives to one object only: a node port, a cluster IP, or what a rule names.
import { hasNodePorts } from '../../kube/quota.ts';
import { cached, distinct, pushTo } from '../../model/collections.ts';
import type { Reason } from '../../model/graph.ts';
import { listAt, numberAt, textAt, textsAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { byKubernetes, byRule, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn } from '../builder/object-index.ts';
import type { Rule } from '../rules/rule.ts';
import { namesFrom, rulesAbout, selects, selectsType } from '../rules/selector.ts';
import { adviceOnHolder } from './advice.ts';
import { revisionsOf, type Revisions } from './revisions.ts';

interface Exclusive {
  /** Returns what a manifest takes, each in words such as "node port 30080". */
  readonly takenBy: (manifest: KubeObject) => string[];
  readonly reason: Reason;
  readonly failsDryRun: boolean;
  /** Set if a setting outside the input can switch it off. */
  readonly isOptional?: boolean;
}

// From pkg/registry/core/service/storage/alloc.go of kubernetes/kubernetes. A node port is taken for all protocols.
const OF_SERVICES: readonly Exclusive[] = [
  {
    takenBy: ({ body }) =>
      [
        ...listAt(body, 'spec', 'ports').map((port) => numberAt(port, 'nodePort')),
        numberAt(body, 'spec', 'healthCheckNodePort'),
      ].flatMap((port) => (port && hasNodePorts(body) ? `node port ${port}` : [])),
    reason: byKubernetes('The API server gives a node port to one Service.'),
    failsDryRun: true,
  },
  {
    takenBy: ({ body }) =>
      [textAt(body, 'spec', 'clusterIP'), ...textsAt(body, 'spec', 'clusterIPs')].flatMap((address) =>
        address && /^[\da-f]*[.:][\da-f.:]+$/i.test(address) ? `the cluster IP ${address}` : [],
      ),
    reason: byKubernetes('The API server gives a cluster IP to one Service.'),
    failsDryRun: false,
  },
];

export function exclusiveNames(builder: NeedsBuilder): void {
  const { index, options } = builder;
  for (const exclusive of OF_SERVICES) contend(builder, index.ofType('Service'), exclusive);
  for (const rule of options.rules) {
    if (!rule.exclusive || rule.source === 'former') continue;
    const types = index.samples().filter((sample) => selectsType(rule.match, sample));
    const objects = types.flatMap(({ type }) => index.ofType(type));
    if (objects.length > 1) contend(builder, objects, ofRule(builder, rule, rule.exclusive));
  }
}

function ofRule(
  { index }: NeedsBuilder,
  rule: Rule,
  { namesFrom: source, unless }: NonNullable<Rule['exclusive']>,
): Exclusive {
  const exempt = new Set(index.objects.filter((one) => unless && selects(unless, one)).map(({ cluster }) => cluster));
  return {
    takenBy: (manifest) =>
      !exempt.has(manifest.cluster) && rulesAbout(manifest, [rule]).length > 0 ? namesFrom(source, manifest) : [],
    reason: byRule(rule, `Rule ${rule.name} allows that to one object.`),
    failsDryRun: true,
    isOptional: rule.source === 'shipped',
  };
}

function contend(builder: NeedsBuilder, objects: readonly KubeObject[], exclusive: Exclusive): void {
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
      const claim = isCopy
        ? `The namespaces ${holder.object.namespace} and ${subject.namespace} are taken to be on one cluster.`
        : isKept && exclusive.isOptional && 'The webhook that refuses duplicates is taken to be on.';
      builder.contentions.push({
        ...{ subject, to: 'apply', holders: [holder.object], count: 1, isKept, failsDryRun: exclusive.failsDryRun },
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
