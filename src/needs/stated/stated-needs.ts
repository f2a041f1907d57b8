import { groupBy } from '../../model/collections.ts';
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
import { workloadOf } from '../../model/workload.ts';
import { byRule, type NeedsBuilder } from '../builder/needs-builder.ts';
import type { Operators } from '../kubernetes/operators.ts';
import type { Rule, Selector } from '../rules/rule.ts';
import { isExact, namesFrom, selects, selectsType } from '../rules/selector.ts';
import { parseTarget, TARGET_SYNTAX } from './target-list.ts';

export const NEEDS_ANNOTATIONS = {
  'tideway.dev/apply-needs': 'apply',
  'tideway.dev/ready-needs': 'ready',
  'tideway.dev/delete-needs': 'delete',
} as const;

type Stated = Omit<Need, 'targets' | 'count'>;

/** Adds the needs that rules and annotations state, and returns the rules whose `needs` found something. */
export function statedNeeds(builder: NeedsBuilder): Set<Rule> {
  const answered = new Set<Rule>();
  for (const [subject, rules] of builder.rulesAbout) {
    for (const rule of rules) {
      const before = builder.needs.length;
      ruleNeeds(builder, subject, rule);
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

function ruleNeeds(builder: NeedsBuilder, subject: KubeObject, rule: Rule): void {
  if (!rule.needs || !rule.to) return;
  const { state = 'ready', count, nameFrom, namespaceFrom, ...selector } = rule.needs;
  const reason = byRule(rule, `Rule ${rule.name} says so.`, [subject]);
  const stated: Stated = { subject, to: rule.to, state, reason, lasting: rule.lasting };
  const [namespace = selector.namespace] = namespaceFrom ? namesFrom(namespaceFrom, subject) : [];

  for (const name of nameFrom ? namesFrom(nameFrom, subject) : [selector.name]) {
    const targets = candidates(builder, stated, { ...selector, name, namespace });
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
    if (stated.to !== 'apply' || stated.state === 'gone') continue;
    const because = `${stated.reason.because} What an object needs in order to be applied also outlives it.`;
    // A pruned object's selector may also match objects that were added after it.
    const approximate = builder.isLeaving(stated.subject) || condition.count < condition.targets.length;
    builder.need({ ...stated, ...condition, to: 'delete', reason: { ...stated.reason, because }, approximate });
  }
}

function candidates(builder: NeedsBuilder, { subject, state }: Stated, selector: Selector): KubeObject[] {
  const { index } = builder;
  const { name, namespace } = selector;
  const home = namespace ?? subject.home;
  const seesLeaving = state === 'gone' || builder.isLeaving(subject);
  return index
    .samples()
    .filter((sample) => selectsType(selector, sample))
    .flatMap(({ type }) => {
      if (!isExact(home)) return index.ofType(type);
      return isExact(name) ? index.find(subject, type, name, home) : index.within(subject, type, home);
    })
    .filter(
      (other) => other !== subject && other.cluster === subject.cluster && (seesLeaving || !builder.isLeaving(other)),
    )
    .filter((other) => selects(isExact(home) ? { ...selector, namespace: undefined } : selector, other, subject));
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
