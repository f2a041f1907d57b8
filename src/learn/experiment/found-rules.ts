// Words the result of an experiment as rules and notes.
import { distinct } from '../../model/collections.ts';
import { fullNameOf, nameOf, type KubeObject } from '../../model/object.ts';
import { listed, namesOf } from '../../model/phrases.ts';
import type { RuleSpec, Selector } from '../../needs/rules/rule.ts';
import { celString, exactly, isOrdinaryName, ruleName, type Learned } from '../learned-rules.ts';
import type { ExperimentResult } from './experiment.ts';
import type { FoundNeed, Step, Undecided } from './search/trials.ts';

const STUCK: Record<Step, string> = { apply: 'was refused', ready: 'was not ready', delete: 'did not go away' };
const UNSTUCK: Record<Step, string> = { apply: 'was accepted', ready: 'became ready', delete: 'went' };

export function learnedFrom(result: ExperimentResult): Learned {
  const { objects, stoppedBy, leftBehind } = result;
  const neverReady = result.neverReady.map(
    ({ object, wasApplied, reason = 'what it is known to need was not there' }) =>
      `${fullNameOf(object)} ${STUCK[wasApplied ? 'ready' : 'apply']} even in a full install: ${reason}`,
  );
  const undecided = [
    ...(stoppedBy
      ? [`The experiment stopped after ${result.trials} trials, so needs may be missing. ${stoppedBy}`]
      : []),
    ...neverReady,
    ...result.undecided.map((one) => undecidedText(one, objects)),
    ...result.unverified.map((one) => `The status of ${fullNameOf(one)} does not show whether it is ready.`),
  ];
  return {
    rules: result.needs.map((need) => ruleOf(need, objects)),
    notes: [
      { heading: 'Not decided', items: distinct(undecided) },
      { heading: 'Not tried, since no install creates them', items: result.leftOut.map(fullNameOf) },
      { heading: 'Finalizers that nothing cleared, and that the experiment removed', items: result.released },
      { heading: 'Left on the cluster', items: leftBehind ? [leftBehind] : [] },
    ],
  };
}

function undecidedText({ subject, to, without }: Undecided, objects: readonly KubeObject[]): string {
  const stuck = `${fullNameOf(objects[subject]!)} ${STUCK[to]}`;
  if (without.length === 0) return `${stuck}, and no other object was shown to be the cause.`;
  return `${stuck} without ${namesOf(without.map((one) => objects[one]!))}, but that was not confirmed.`;
}

/** A rule names a namespace only where it must, so that it also holds for a release in another. */
function ruleOf(need: FoundNeed, objects: readonly KubeObject[]): RuleSpec {
  const { to, state } = need;
  const subject = objects[need.subject]!;
  const targets = need.targets.map((target) => objects[target]!);
  const hasNamesake = objects.some((one) => one !== subject && one.type === subject.type && one.name === subject.name);
  const words = targets.flatMap(({ kind, name }) => [kind, name]);
  return {
    name: ruleName(subject.kind, subject.name, to === 'ready' ? '' : to, 'needs', ...distinct(words)),
    match: exactly({ ...subject, namespace: hasNamesake ? subject.namespace : '' }),
    to,
    needs: { ...selectorOf(targets, subject), state, count: targets.length > 1 ? 1 : undefined },
    because: evidenceOf(need, subject, targets),
  };
}

function selectorOf(targets: readonly KubeObject[], subject: KubeObject): Selector {
  const isNear = targets.every(({ namespace }) => namespace === '' || namespace === subject.home);
  if (targets.length === 1) return exactly({ ...targets[0]!, ...(isNear && { namespace: '' }) }, 'other');
  const values = (field: 'group' | 'kind' | 'name' | 'namespace'): string | string[] => {
    const all = distinct(targets.map((target) => target[field]));
    return all.length === 1 ? all[0]! : all;
  };
  const types = { group: values('group'), kind: values('kind') };
  if (isNear && targets.every(({ type, name }) => type === targets[0]!.type && isOrdinaryName(name)))
    return { ...types, name: values('name') };
  // Lists of kinds, namespaces and names would also match every mix of them.
  const tests = targets.map(({ kind, name, namespace }) =>
    [
      `other.kind == ${celString(kind)}`,
      `other.metadata.name == ${celString(name)}`,
      ...(isNear || namespace === '' ? [] : [`other.metadata.namespace == ${celString(namespace)}`]),
    ].join(' && '),
  );
  return { ...types, namespace: isNear ? undefined : '*', where: tests.join(' || ') };
}

function evidenceOf({ to, state }: FoundNeed, subject: KubeObject, targets: readonly KubeObject[]): string {
  const names = listed(targets.map(nameOf));
  const [were, they] = targets.length > 1 ? ['were', 'they were'] : ['was', 'that was'];
  const [absence, cure] =
    state === 'gone'
      ? ['there', 'deleted']
      : [to === 'delete' ? 'removed' : 'withheld', state === 'ready' ? 'back and ready' : 'back'];
  const either = targets.length > 1 ? ' In other trials, any one of them was enough.' : '';
  return `In two trials, ${nameOf(subject)} ${STUCK[to]} while ${names} ${were} ${absence}, and ${UNSTUCK[to]} once ${they} ${cure}.${either}`;
}
