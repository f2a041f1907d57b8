import { cached, groupBy } from '../../model/collections.ts';
import type { Reason } from '../../model/graph.ts';
import type { Need } from '../../model/need.ts';
import {
  annotationList,
  annotationPlace,
  fullNameOf,
  nameOf,
  originOf,
  typeOf,
  type KubeObject,
} from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { startsPodsNow, workloadOf } from '../../model/workload.ts';
import { byRule, type NeedsBuilder } from '../builder/needs-builder.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import type { Operators } from '../kubernetes/operators.ts';
import { destinationOf } from '../rules/installers.ts';
import type { Rule, Selector } from '../rules/rule.ts';
import { isExact, selects, selectsType } from '../rules/selector.ts';
import { targetSelectorsOf } from '../rules/targets.ts';
import { NEEDS_ANNOTATIONS } from './needs-annotations.ts';
import { servedKindNeeds } from './served-kinds.ts';
import { parseTarget, TARGET_SYNTAX } from './target-list.ts';

type Stated = Omit<Need, 'targets' | 'count'>;

/** Adds the needs that rules and annotations state, and returns the rules whose `needs` found something. */
export function statedNeeds(builder: NeedsBuilder): Set<Rule> {
  const answered = new Set<Rule>();
  const pools = new Pools(builder.index);
  for (const [subject, rules] of builder.rulesAbout) {
    for (const rule of rules) {
      const before = builder.needs.length;
      ruleNeeds(builder, pools, subject, rule);
      if (rule.neverReady) {
        const reason = byRule(rule, `Rule ${rule.name} says so.`, [subject]);
        if (!builder.neverReady.has(subject) || !reason.guess) builder.neverReady.set(subject, reason);
      }
      if (builder.needs.length > before) answered.add(rule);
    }
  }
  const annotations = Object.entries(NEEDS_ANNOTATIONS);
  for (const subject of builder.index.objects) {
    for (const [annotation, to] of annotations) {
      if (annotation in subject.annotations) annotationNeeds(builder, subject, annotation, to);
    }
  }
  return answered;
}

/** How each `to` of a rule becomes a need. What is checked only at one moment does not have to last. */
const PURPOSES: Readonly<Record<NonNullable<Rule['to']>, Pick<Need, 'to' | 'survives' | 'once'>>> = {
  apply: { to: 'apply' },
  write: { to: 'apply', survives: true },
  start: { to: 'admit', survives: true, once: true },
  ready: { to: 'ready' },
  delete: { to: 'delete' },
};

function ruleNeeds(builder: NeedsBuilder, pools: Pools, subject: KubeObject, rule: Rule): void {
  const { needs, to } = rule;
  if (!needs || !to) return;
  const { state = 'ready', count, served, servedFrom, namespaceOf = [] } = needs;
  // Many rules are about every workload, and need what few inputs have.
  const isByName = needs.nameFrom ?? needs.referencesFrom ?? served ?? servedFrom ?? isExact(needs.name);
  if (!isByName && pools.of(needs).length === 0) return;
  if (to === 'start' && !hasPodsToStart(builder, subject)) return;

  const reason = byRule(rule, `Rule ${rule.name} says so.`, [subject]);
  const passesDryRun = rule.dryRun === false;
  const stated: Stated = { subject, ...PURPOSES[to], state, reason, lasting: rule.lasting, passesDryRun };
  if (served ?? servedFrom) servedKindNeeds(builder, stated, rule);

  const operators = namespaceOf.flatMap((entry) => pools.of(entry));
  for (const selector of targetSelectorsOf(needs, subject, operators)) {
    const { name, namespace } = selector;
    const targets = candidates(builder, stated, selector, isByName ? undefined : pools.of(needs));
    if (targets.length > 0 && count !== undefined && count > targets.length && !builder.isLeaving(subject)) {
      const message = `rule ${rule.name} wants ${count} matches for ${fullNameOf(subject)}, and there are ${targets.length}`;
      builder.problems.push(problemAt(rule.origin, message));
    } else if (targets.length > 0) {
      addStated(builder, stated, targets, count);
    } else if (isExact(name) && isExact(selector.kind) && !selector.where && !selector.labels) {
      const group = isExact(selector.group) ? selector.group : '';
      const type = typeOf({ group, kind: selector.kind });
      const home = isExact(namespace) ? namespace : undefined;
      if (builder.index.find(subject, type, name, home).length === 0)
        builder.refer({ ...stated, type, name, namespace: home });
    }
  }
}

/** The objects of a chart that was read speak for themselves. */
function hasPodsToStart(builder: NeedsBuilder, subject: KubeObject): boolean {
  const workload = workloadOf(subject);
  return workload ? startsPodsNow(workload) : !builder.isRead(subject);
}

/** The objects that a selector can select, whatever the subject. */
class Pools {
  readonly #pools = new Map<Selector, KubeObject[]>();

  constructor(readonly index: ObjectIndex) {}

  of(selector: Selector): KubeObject[] {
    return cached(this.#pools, selector, () => {
      const fixed = { ...selector, namespace: undefined, where: undefined };
      const types = this.index.samples().filter((sample) => selectsType(selector, sample));
      return types.flatMap(({ type }) => this.index.ofType(type)).filter((object) => selects(fixed, object));
    });
  }
}

function annotationNeeds(builder: NeedsBuilder, subject: KubeObject, annotation: string, to: Need['to']): void {
  const at = annotationPlace(subject, annotation);
  const addProblem = (message: string, code?: Problem['code']): void => {
    // The target of a pruned object may have been removed in an earlier revision.
    if (!builder.isLeaving(subject))
      builder.problems.push({ ...problemAt(originOf(at), `${annotation}: ${message}`), code });
  };
  const entries = annotationList(subject, annotation);
  if (entries.length === 0) addProblem(`it is empty; write ${TARGET_SYNTAX}`);

  for (const text of entries) {
    const target = parseTarget(text);
    if (!target) {
      addProblem(`cannot read "${text}"; write ${TARGET_SYNTAX}`);
      continue;
    }
    const { kind, group, namespace, name, state, count } = target;
    const because = `It says ${annotation}: ${text}.`;
    const reason: Reason = { kind: 'need', because, imposedBy: 'author', at, objects: [subject] };
    const stated: Stated = { subject, to, state, reason };
    const targets = candidates(builder, stated, { kind, group, namespace, name });
    const type = typeOf({ group: group ?? '', kind });

    if (targets.length >= (count ?? 1)) addStated(builder, stated, targets, count);
    else if (targets.length > 0) addProblem(`"${text}" matches only ${targets.length}`);
    else if (builder.provisions.ofObject(subject, type, name, namespace ?? subject.home).length > 0) {
      builder.refer({ ...stated, type, name, namespace });
    } else if (state !== 'gone' || to === 'delete') {
      // A target that must be gone before this object starts is rightly in no manifest.
      const where = namespace ? '' : ` in namespace ${subject.home}`;
      addProblem(`"${text}" matches no other object of the input${where}`, 'unmatched-target');
    }
  }
}

function addStated(builder: NeedsBuilder, stated: Stated, targets: readonly KubeObject[], count?: number): void {
  // Where stacks or hooks declare one object twice, either declaration will do.
  const duplicates =
    count === undefined && stated.state !== 'gone' ? [...groupBy(targets, ({ key }) => key).values()] : [];
  const conditions =
    duplicates.length > 0 && duplicates.length < targets.length
      ? duplicates.map((same) => ({ targets: same, count: 1 }))
      : [{ targets, count: Math.min(count ?? Infinity, targets.length) }];
  for (const condition of conditions) {
    builder.need({ ...stated, ...condition });
    if (stated.to !== 'apply' || stated.state === 'gone' || stated.survives) continue;
    const because = `${stated.reason.because} What an object needs in order to be applied also outlives it.`;
    // A pruned object's selector may also match objects that were added after it.
    const approximate = builder.isLeaving(stated.subject) || condition.count < condition.targets.length;
    builder.need({ ...stated, ...condition, to: 'delete', reason: { ...stated.reason, because }, approximate });
  }
}

function candidates(
  builder: NeedsBuilder,
  { subject, state, once }: Stated,
  selector: Selector,
  pool?: readonly KubeObject[],
): KubeObject[] {
  const { index } = builder;
  const { name, namespace } = selector;
  const home = namespace ?? subject.home;
  const seesLeaving = state === 'gone' || builder.isLeaving(subject);
  const ofTypes = (find: (type: string) => readonly KubeObject[]): KubeObject[] =>
    index.samples().flatMap((sample) => (selectsType(selector, sample) ? find(sample.type) : []));
  const nearby = isExact(home)
    ? ofTypes((type) => (isExact(name) ? index.find(subject, type, name, home) : index.within(subject, type, home)))
    : (pool ?? ofTypes((type) => index.ofType(type)));
  const isAtHand = (other: KubeObject): boolean =>
    once
      ? destinationOf(other) === destinationOf(subject) && !builder.isRead(other)
      : other.cluster === subject.cluster;
  const rest = isExact(home) ? { ...selector, namespace: undefined } : selector;
  const namespaceObject = builder.namespaceOf(subject);
  return nearby
    .filter((other) => other !== subject && isAtHand(other) && (seesLeaving || !builder.isLeaving(other)))
    .filter((other) => selects(rest, other, subject, namespaceObject));
}

/**
 * If A needs B to keep working until A is gone, A also needs what B works with. This adds those needs: a workload's
 * ServiceAccount and RBAC, and any need that a rule marks as `lasting`.
 */
export function addTransitiveNeeds(builder: NeedsBuilder, operators: Operators, stated: readonly Need[]): void {
  const lasting = groupBy(
    stated.filter((need) => need.lasting),
    (need) => need.subject,
  );
  for (const need of stated) {
    if (need.to !== 'delete' || need.state === 'gone') continue;
    const { subject, targets, count, reason } = need;
    const through = (via: readonly KubeObject[], because: string): Need['reason'] => ({
      ...reason,
      because: `${reason.because} ${because}`,
      objects: [subject, ...via],
    });

    const each = count === targets.length ? targets.map((target) => [target]) : [targets];
    for (const group of each) {
      const workloads = group.flatMap((target) => workloadOf(target) ?? []);
      if (workloads.length < group.length) continue;
      for (const condition of operators.credentialsFor(workloads, subject)) {
        const because = `${nameOf(group[0]!)} works only while its account and RBAC last.`;
        builder.need({ subject, to: 'delete', ...condition, reason: through(group, because) });
      }
    }

    const working = new Set(need.state === 'ready' && count === targets.length ? targets : []);
    for (const target of working) {
      for (const further of lasting.get(target) ?? []) {
        if (further.targets.includes(subject)) continue;
        const reason = through([target], further.reason.because);
        builder.need({ ...further, subject, to: 'delete', lasting: false, reason });
        if (further.state === 'ready' && further.count === further.targets.length) {
          for (const next of further.targets) working.add(next);
        }
      }
    }
  }
}
