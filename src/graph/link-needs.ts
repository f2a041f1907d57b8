import { HELM_RELEASE } from '../kube/gitops-types.ts';
import { cached, groupBy } from '../model/collections.ts';
import { DropOrder, type EventId, type Gate, type Reason, type Unmet } from '../model/graph.ts';
import type { Need } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { makesPods, workloadOf } from '../model/workload.ts';
import { gateInputsOf, identitiesOf, lossesOf, reasonOfLoss, reasonWithContent, recreationsOf } from './conditions.ts';
import { isPreexisting, START, type ObjectLifecycle } from './lifecycle.ts';
import { linkGuards } from './link-guards.ts';
import type { Plan } from './plan.ts';

/** The event of an object's lifecycle that a need holds back. */
interface Binding {
  readonly event: EventId;
  readonly reason: Reason;
  readonly unmet?: Unmet;
}

/**
 * Turns needs and guards into gates and windows. `steering` is for Tideway, which chooses its order by the needs. Other
 * deployers only run into them.
 */
export function linkNeeds(plan: Plan, needs: readonly Need[], steering: boolean): void {
  const linker = new Linker(plan, needs, steering);
  for (const need of needs) {
    if (need.doubt === 'hint' && !steering) continue;
    for (const lifecycle of plan.lifecyclesDeclaredBy(need.subject)) linker.link(need, lifecycle);
  }
  linkGuards(plan, steering);
}

/** What a HelmRelease installed keeps working until the uninstall reaches it, some time after the delete request. */
function endOfService(plan: Plan, deleting: EventId): EventId {
  const { object } = plan.events[deleting]!;
  if (object?.type !== HELM_RELEASE) return deleting;
  return plan.lifecyclesOf(object).find(({ removal }) => removal?.deleting === deleting)?.removal?.gone ?? deleting;
}

class Linker {
  readonly #plan: Plan;
  readonly #steering: boolean;
  readonly #outlasting: Map<KubeObject, Need[]>;
  readonly #outlasted = new Map<KubeObject, Set<KubeObject>>();
  readonly #withDeleteNeeds: ReadonlySet<KubeObject>;
  readonly #releases: Map<KubeObject, { actor: KubeObject }[]>;

  constructor(plan: Plan, needs: readonly Need[], steering: boolean) {
    this.#plan = plan;
    this.#steering = steering;
    this.#outlasting = groupBy(
      needs.filter((need) => need.to === 'delete' && need.state === 'gone' && need.count === need.targets.length),
      (need) => need.subject,
    );
    const deleteNeeds = needs.filter(({ to, state, doubt }) => to === 'delete' && state !== 'gone' && doubt !== 'hint');
    this.#withDeleteNeeds = new Set(deleteNeeds.map((need) => need.subject));
    const releases = steering ? [] : plan.input.knowledge.effects.filter((effect) => effect.does === 'release');
    this.#releases = groupBy(releases, (effect) => effect.target);
  }

  link(need: Need, lifecycle: ObjectLifecycle): void {
    for (const binding of this.#bindingsOf(need, lifecycle)) {
      this.#addGate(need, binding);
      if (!need.survives) this.#addWindows(need, binding);
    }
    if (need.to !== 'delete' || need.state !== 'gone' || !lifecycle.removal) return;
    const window = { event: lifecycle.removal.gone, reason: need.reason, doubt: need.doubt };
    for (const closedBy of recreationsOf(this.#plan, need)) {
      this.#plan.windows.push({ ...window, closedBy, unless: this.#releasesOf(need.subject) });
    }
  }

  #bindingsOf(need: Need, lifecycle: ObjectLifecycle): Binding[] {
    const reason = reasonWithContent(need.reason, need);
    if (need.to === 'delete') {
      if (!lifecycle.removal) return [];
      return [
        {
          event: this.#steering && need.state === 'gone' ? lifecycle.removal.deleting : lifecycle.removal.gone,
          reason,
        },
      ];
    }
    if (lifecycle.hasRun && need.to !== 'apply') return [];
    if (isPreexisting(lifecycle)) return [];
    if (need.once) {
      // The pods of an unread chart have no event, and come at some time before it is ready.
      const event = makesPods(need.subject.type) ? this.#plan.admitted(lifecycle) : this.#plan.ready(lifecycle);
      return [{ event, reason, unmet: lifecycle.isReinstalled ? 'retry' : 'fail' }];
    }
    if (need.to === 'admit') return [{ event: this.#plan.admitted(lifecycle), reason }];
    if (need.to === 'ready') {
      const ready = { event: this.#plan.ready(lifecycle), reason };
      return lifecycle.current === undefined || need.role === 'status'
        ? [ready]
        : [ready, { event: lifecycle.current, reason }];
    }
    const { preflight, unmet } = lifecycle;
    if (!preflight?.covers(need) || need.passesDryRun) return [{ event: lifecycle.applied, reason, unmet }];
    const because = `${reason.because} ${preflight.because}`;
    const code = need.role === 'kind' ? 'unknown-kind' : reason.code;
    const early = { ...reason, because, code, objects: [need.subject] };
    return [{ event: preflight.at, reason: early, unmet: preflight.isRetried ? undefined : unmet }];
  }

  #addGate(need: Need, { event, reason, unmet }: Binding): void {
    const plan = this.#plan;
    // Skip uncertain needs when checking another deployer: they may warn, but must not report a deadlock.
    if (need.doubt && !this.#steering) return;
    if (need.survives && this.#wasMetEarlier(need)) return;
    const { on, count } = gateInputsOf(plan, need, !this.#steering);
    if (count === 0) return;
    const soft = this.#steering && (need.doubt !== undefined || gateInputsOf(plan, need, true).count === 0);
    const explained = on.length < count ? this.#explainUnmeetable(need, reason, count) : reason;
    const gate: Gate = { event, on, count, reason: explained, unmet };
    plan.gates.push(soft ? { dropOrder: DropOrder.hint, ...gate } : gate);
  }

  /** Whether a need with a lasting effect was already met before this phase. */
  #wasMetEarlier(need: Need): boolean {
    const { phase } = this.#plan.input;
    if (need.state !== 'gone')
      return phase === 'teardown' && !need.targets.every((t) => this.#plan.lifecyclesOf(t)[0]?.hook);
    return phase !== 'teardown' && !need.targets.some((target) => this.#plan.existing(target));
  }

  #explainUnmeetable(need: Need, reason: Reason, count: number): Reason {
    const missing = identitiesOf(need).filter(
      (target) => gateInputsOf(this.#plan, { ...need, targets: [target], count }, true).count > 0,
    );
    const [first = need.targets[0]!] = missing;
    const objects = [need.subject, ...missing];
    if (need.content && this.#plan.lifecyclesOf(first).length > 0) {
      const stays = this.#plan.notUpdated.get(first);
      const why = `${nameOf(first)} lacks ${need.content.name}${stays ? ` on the cluster, and ${stays}` : ''}.`;
      return { ...reason, because: `${reason.because} ${why}`, code: 'missing-content', objects };
    }
    const why =
      need.state === 'gone'
        ? `Nothing deletes ${nameOf(first)}.`
        : `${nameOf(first)} ${this.#plan.absences.get(first) ?? 'is not applied in this phase'}.`;
    const code = need.state === 'gone' ? 'never-deleted' : 'never-applied';
    return { ...reason, because: `${reason.because} ${why}`, code, objects };
  }

  #addWindows(need: Need, { event, reason, unmet }: Binding): void {
    const plan = this.#plan;
    const { subject, to, doubt } = need;
    if (need.state === 'gone') return;
    if (!need.content && !need.targets.some((target) => plan.lifecyclesOf(target).some(({ removal }) => removal)))
      return;
    // To go before the write that drops the content helps only what will not need it again.
    if (need.content && this.#steering && to !== 'delete' && workloadOf(subject)?.runs !== 'task') return;
    const all = identitiesOf(need);
    const exposed = to === 'delete' ? all.filter((target) => !this.#outlasts(target, subject)) : all;
    const count = Math.min(need.count, all.length) - (all.length - exposed.length);
    if (count <= 0) return;
    // A quorum survives if `count` of its members do, so Tideway protects only that many.
    const kept = this.#steering ? this.#longestLived(exposed).slice(0, count) : exposed;
    const released = to === 'delete' ? this.#releasesOf(subject) : [];
    const dropOrder = need.approximate ? DropOrder.lastResort : undefined;
    for (const { closedBy, unless } of lossesOf(plan, { ...need, count }, kept)) {
      const end = this.#steering ? closedBy : endOfService(plan, closedBy);
      const why = reasonOfLoss(plan, reason, closedBy);
      plan.windows.push({
        event,
        closedBy: end,
        unless: [...unless, ...released],
        reason: why,
        unmet,
        doubt,
        dropOrder,
      });
    }
  }

  #longestLived(targets: readonly KubeObject[]): KubeObject[] {
    const rank = (target: KubeObject): number => {
      const lifecycles = this.#plan.lifecyclesOf(target);
      if (lifecycles.length === 0) return 4;
      // Existing targets meet the need from the start, so they are the ones to protect.
      return (isPreexisting(lifecycles[0]!) ? 0 : 2) + Number(lifecycles.at(-1)!.removal !== undefined);
    };
    // A target whose own deletion has needs may need the subject, which would form a cycle.
    const hasDeleteNeeds = (target: KubeObject): number => Number(this.#withDeleteNeeds.has(target));
    return targets.toSorted((a, b) => rank(a) - rank(b) || hasDeleteNeeds(a) - hasDeleteNeeds(b));
  }

  /** Whether a finalizer is known to hold the target until the subject is gone. */
  #outlasts(target: KubeObject, subject: KubeObject): boolean {
    const awaited = (): Set<KubeObject> => new Set(this.#outlasting.get(target)?.flatMap((need) => need.targets));
    return cached(this.#outlasted, target, awaited).has(subject);
  }

  #releasesOf(subject: KubeObject): EventId[] {
    return (this.#releases.get(subject) ?? [])
      .flatMap(({ actor }) => this.#plan.lifecyclesOf(actor).map((lifecycle) => this.#plan.admitted(lifecycle)))
      .filter((event) => event !== START);
  }
}
