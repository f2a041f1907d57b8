// Room under a ResourceQuota. Whatever is outside the input only takes more, so what does not fit here does not fit.
import { amountAt, amountText, isInScope, usageOfClaim, usageOfObject, usageOfPod } from '../../kube/quota.ts';
import { DAEMON_SET } from '../../kube/rollout.ts';
import { groupBy } from '../../model/collections.ts';
import { listAt, recordAt } from '../../model/json.ts';
import type { Contention } from '../../model/need.ts';
import { isMarkedAsHook, nameOf, type KubeObject } from '../../model/object.ts';
import { workloadOf } from '../../model/workload.ts';
import { byKubernetes, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn, type ObjectIndex } from '../builder/object-index.ts';
import { replicasIn, revisionsOf, rollingUpdateOf, type Revisions } from './revisions.ts';

/** What one manifest uses of one resource. */
interface Usage {
  readonly total: number;
  /** The part that each of its pods uses. */
  readonly pod: number;
  /** Whether the API server refuses the object itself, and not the pods or claims that it makes. */
  readonly isOwn: boolean;
  /** It lasts only for a while, as a Job's pods and a hook may. */
  readonly isPassing: boolean;
}

const NOTHING: Usage = { total: 0, pod: 0, isOwn: false, isPassing: false };

interface User extends Revisions {
  readonly old: Usage;
  readonly now: Usage;
}

export function quotaContentions(builder: NeedsBuilder): void {
  const { index, formerIndex } = builder;
  const quotas = revisionsOf(builder, index.ofType('ResourceQuota')).filter(({ after }) => after);
  if (quotas.length === 0) return;
  const byNamespace = groupBy(index.objects, (object) => keyIn(object, object.namespace));
  for (const quota of quotas) {
    const members = revisionsOf(builder, byNamespace.get(keyIn(quota.object, quota.object.namespace)) ?? []);
    for (const resource of Object.keys(recordAt(quota.object.body, 'spec', 'hard'))) {
      const users = members.map((member) => ({
        ...member,
        old: usageOf(formerIndex, quota.object, resource, member.before),
        now: usageOf(index, quota.object, resource, member.after),
      }));
      const counted = users.filter(({ old, now }) => old.total + now.total > 0);
      new Room(builder, quota, resource, counted).check();
    }
  }
}

function usageOf(index: ObjectIndex, quota: KubeObject, resource: string, manifest?: KubeObject): Usage {
  if (!manifest) return NOTHING;
  const workload = workloadOf(manifest);
  const ranges = index.within(manifest, 'LimitRange');
  if (!isInScope(quota, workload, ranges)) return NOTHING;
  const isHook = isMarkedAsHook(manifest);
  const own = usageOfObject(manifest, index.pluralOf(manifest), resource);
  if (own > 0) return { total: own, pod: 0, isOwn: true, isPassing: isHook || manifest.type === 'Job.batch' };
  // A DaemonSet may match no node.
  if (!workload || workload.runs === 'scheduled' || manifest.type === DAEMON_SET) return NOTHING;
  const pod = usageOfPod(workload, resource, ranges);
  const templates = listAt(manifest.body, 'spec', 'volumeClaimTemplates');
  const each = templates.reduce<number>((sum, template) => sum + usageOfClaim(template, resource), pod);
  const replicas = replicasIn(index, manifest);
  // The pods of a Job can run one after another.
  const pods = workload.runs === 'task' ? Math.min(replicas, 1) : replicas;
  return { total: each * pods, pod, isOwn: manifest.type === 'Pod', isPassing: isHook || workload.runs === 'task' };
}

/** One resource of one quota, with the objects that use it. */
class Room {
  readonly #builder: NeedsBuilder;
  readonly #quota: Revisions;
  readonly #resource: string;
  readonly #users: readonly User[];
  readonly #hard: number;
  /** The objects that make room when they go or shrink, with how much, the most first. */
  readonly #givers: readonly { object: KubeObject; amount: number }[];

  constructor(builder: NeedsBuilder, quota: Revisions, resource: string, users: readonly User[]) {
    this.#builder = builder;
    this.#quota = quota;
    this.#resource = resource;
    this.#users = users;
    this.#hard = amountAt(quota.object.body, 'spec', 'hard', resource) ?? Infinity;
    // The claims of a StatefulSet outlive it.
    const frees = ({ old }: User): boolean => !old.isPassing && (old.isOwn || old.pod > 0);
    this.#givers = users
      .filter((user) => frees(user) && user.old.total > user.now.total)
      .map(({ object, old, now }) => ({ object, amount: old.total - now.total }))
      .sort((a, b) => b.amount - a.amount);
  }

  check(): void {
    const lasting = this.#users.filter(({ old, now }) => !old.isPassing && !now.isPassing);
    const start = lasting.reduce((sum, { old }) => sum + old.total, this.#usedByOthers());
    const growthOf = ({ old, now }: User): number => Math.max(now.total - old.total, 0);
    const growth = lasting.reduce((sum, user) => sum + growthOf(user), 0);
    let used = start;
    for (const user of lasting) {
      used += growthOf(user);
      const hasRoom = growthOf(user) === 0 || this.#need(user, used);
      if (hasRoom) this.#rollOut(user, start - user.old.total, growth - growthOf(user));
    }
    for (const user of this.#users)
      if (user.now.isPassing && user.now.total > 0) this.#need(user, start + user.now.total);
  }

  /** What a snapshot shows to be in use beyond the input. That cannot be told while the input's own share is unknown. */
  #usedByOthers(): number {
    const { snapshot } = this.#builder.options;
    const used = amountAt(snapshot?.find(this.#quota.object)?.body, 'status', 'used', this.#resource);
    if (!used || this.#users.some(({ object, before }) => !before && snapshot!.has(object) !== false)) return 0;
    return Math.max(
      this.#users.reduce((rest, { old }) => rest - old.total, used),
      0,
    );
  }

  /** Makes an object wait until `used` fits, and returns whether it ever does. */
  #need(user: User, used: number): boolean {
    const { object: quota, before } = this.#quota;
    const formerHard = amountAt(before?.body, 'spec', 'hard', this.#resource) ?? Infinity;
    // A hook may run before a new or lower limit is written.
    const isEarly = user.now.isPassing && this.#builder.options.former !== undefined;
    const hard = isEarly ? Math.max(this.#hard, formerHard) : this.#hard;
    if (used <= hard) {
      if (used > formerHard + this.#freeable()) this.#add(user, used, formerHard, { holders: [quota], count: 1 });
      return true;
    }
    const count = this.#giversFor(used - hard);
    const holders = count === undefined ? [] : this.#givers.map(({ object }) => object);
    this.#add(user, used, hard, { holders, count: count ?? 1 });
    return count !== undefined;
  }

  /** `others` is what the other objects use at the start, and `growth` what the update adds to that. */
  #rollOut(user: User, others: number, growth: number): void {
    const { object, old, now } = user;
    const update = now.pod > 0 ? rollingUpdateOf(this.#builder, user) : undefined;
    if (!update) return;
    // The rollout is tightest at its first new pod, or at the one that lets its last old pod go.
    const peak = Math.max(update.pods * old.pod + now.pod, old.pod + update.pods * now.pod);
    const givers = this.#givers.filter((giver) => giver.object !== object);
    const least = others + peak - givers.reduce((sum, { amount }) => sum + amount, 0);
    if (least + growth <= this.#hard) {
      const count = this.#giversFor(others + peak - this.#hard, givers);
      if (count) this.#add(user, others + peak, this.#hard, { holders: givers.map((one) => one.object), count });
      return;
    }
    const isCertain = least > this.#hard;
    const used = isCertain ? least : least + growth;
    this.#builder.contentions.push({
      ...{ subject: object, to: 'admit', holders: [], count: 1 },
      reason: {
        ...byKubernetes(`${this.#excess(used, this.#hard)} ${update.because}`, { object, path: update.path }),
        objects: [object, this.#quota.object],
        code: 'rollout-blocked',
        contested: {
          advice: `${this.#raise(used)}, or let ${nameOf(object)} stop an old pod first, with maxUnavailable.`,
          dependsOn: isCertain ? undefined : 'whether the other new pods take the room first',
          podsToStop: 'one',
        },
      },
    });
  }

  #freeable(): number {
    return this.#givers.reduce((sum, { amount }) => sum + amount, 0);
  }

  /** Returns the fewest givers that free an amount, or nothing if all of them do not. */
  #giversFor(amount: number, givers = this.#givers): number | undefined {
    let count = 0;
    for (let freed = 0; freed < amount; count++) {
      if (count === givers.length) return undefined;
      freed += givers[count]!.amount;
    }
    return count;
  }

  #add({ object: subject, now }: User, used: number, hard: number, wait: Pick<Contention, 'holders' | 'count'>): void {
    const quota = this.#quota.object;
    const isRaised = wait.holders[0] === quota;
    const otherwise =
      wait.holders.length > 0 ? 'make room in an update of its own' : `have ${nameOf(subject)} use less`;
    const advice = isRaised
      ? `raise ${nameOf(quota)} in an update of its own.`
      : `${this.#raise(used)}, or ${otherwise}.`;
    this.#builder.contentions.push({
      ...{ subject, to: now.isOwn ? 'apply' : 'admit', ...wait, failsDryRun: true },
      reason: {
        ...byKubernetes(this.#excess(used, hard), { object: quota, path: ['spec', 'hard', this.#resource] }),
        objects: [subject, quota],
        code: 'over-quota',
        contested: { advice },
      },
    });
  }

  #excess(used: number, hard: number): string {
    const [needed, allowed] = [used, hard].map((amount) => amountText(amount, this.#resource));
    return `That takes ${this.#resource} to ${needed}, and ${nameOf(this.#quota.object)} allows ${allowed}.`;
  }

  #raise(used: number): string {
    return `raise ${this.#resource} in ${nameOf(this.#quota.object)} to at least ${amountText(used, this.#resource)}`;
  }
}
