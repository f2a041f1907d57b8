import { operatorFinalizersOf } from '../../kube/finalizers.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { matchesGlob } from '../../model/glob.ts';
import { A_GUESS, type Guess, type Reason } from '../../model/graph.ts';
import { anyOf, type NeedCondition } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { imageNamesOf, workloadOf } from '../../model/workload.ts';
import {
  byKubernetes,
  byRule,
  guessAbout,
  guessOf,
  provided,
  restingOn,
  type NeedsBuilder,
} from '../builder/needs-builder.ts';
import type { Rule } from '../rules/rule.ts';
import { Operators } from './operators.ts';
import { WRITE_VERBS } from './rbac.ts';
import type { RightChanges } from './right-changes.ts';
import { serviceVersionsOwning } from './subscriptions.ts';

const SHORTEST_NAME = 4;

/** Returns an object's known finalizer, `false` if it is known to have none, or `undefined` if nothing is known. */
export function finalizerOf(builder: NeedsBuilder, object: KubeObject): string | false | undefined {
  return operatorFinalizersOf(object.body)[0] ?? finalizerRuleOf(builder, object)?.finalizer;
}

/** A reason that holds only because a rule gives the object a finalizer is no surer than that rule. */
export function givenFinalizer(builder: NeedsBuilder, object: KubeObject, reason: Reason): Reason {
  const rule = operatorFinalizersOf(object.body).length === 0 ? finalizerRuleOf(builder, object) : undefined;
  return rule ? restingOn(rule, { ...reason, guess: reason.guess ?? guessOf(rule) }) : reason;
}

/** The last rule wins, and the user's rules come after the shipped ones. */
function finalizerRuleOf(builder: NeedsBuilder, object: KubeObject): Rule | undefined {
  return builder.rulesAbout.get(object)?.findLast((rule) => rule.finalizer !== undefined);
}

/** What must hold for the operator of an object to work, starting with the operator itself. */
interface Operator {
  readonly conditions: readonly NeedCondition[];
  readonly reports: boolean;
  readonly guess?: Guess;
  /** The rule that names the operator, or what installs it. */
  readonly rule?: Rule;
}

/** A rule can name the operator, or the chart that installs it. RBAC alone gives only a guess. */
function operatorOf(builder: NeedsBuilder, operators: Operators, subject: KubeObject): Operator | undefined {
  const rule = builder.rulesAbout.get(subject)?.findLast(({ operator }) => operator !== undefined);
  const named = rule?.operator;
  if (named === false) return undefined;
  if (named !== undefined) {
    const workloads = builder.index.workloads.filter(
      ({ object: { cluster, namespace, name }, runs }) =>
        runs === 'service' &&
        cluster === subject.cluster &&
        matchesGlob(named, named.includes('/') ? `${namespace}/${name}` : name),
    );
    const running = anyOf(
      workloads.map(({ object }) => object),
      'ready',
    );
    // The workload that was seen on a cluster may come from a chart or a package that is not read here.
    if (workloads.length > 0 || !rule?.learned) {
      const guess = rule && guessOf(rule);
      return { conditions: [running, ...operators.credentialsFor(workloads, subject)], reports: true, rule, guess };
    }
  }

  const versions = serviceVersionsOwning(builder, subject);
  if (versions.length > 0) return { conditions: [anyOf(versions, 'ready')], reports: true };

  const byRights = operators.of(subject);
  if (!isCustom(subject) || isBorneOut(builder, operators, subject)) return byRights;
  const installers = builder.provisions.ofKind(subject).filter(({ rule }) => rule.provides?.owned);
  if (installers.length > 0)
    return {
      conditions: [provided(installers)],
      reports: true,
      guess: guessAbout(installers),
      rule: installers[0]!.rule,
    };
  const candidate = byRights.conditions[0]?.targets[0];
  if (!candidate) return undefined;
  const guess = {
    claim: `${nameOf(candidate)} is taken to be the operator of ${subject.kind}, since its RBAC may update that kind.`,
    settle: `Give ${subject.kind} a rule with \`operator: ${candidate.name}\` if it is, or \`operator: false\` if not.`,
  };
  return { ...byRights, guess };
}

/**
 * Whether more than RBAC shows that the operator is among the candidates: the input also has the kind's CRD, or one of
 * them bears the project's name. Otherwise the operator may well be outside the input, and they its clients.
 */
function isBorneOut({ index }: NeedsBuilder, operators: Operators, subject: KubeObject): boolean {
  const { conditions, reports } = operators.of(subject);
  const [crd] = index.definitionsOf(subject);
  if (crd && reports) return true;
  const project = [subject.kind.toLowerCase(), ...wordsOfGroup(subject.group)];
  return (conditions[0]?.targets ?? []).some((candidate) => {
    const workload = workloadOf(candidate)!;
    const words = [candidate.name, ...imageNamesOf(workload)].flatMap((name) => name.split(/[-_.]/));
    const shared = words.filter((word) => resemblesAny(word, project));
    if (reports) return shared.length > 0;
    if (!words.includes('operator') && !words.includes('controller')) return false;
    if (crd) return true;
    // An add-on bears the project's name too, and reconciles a group of its own, as `http.keda.sh` is beside `keda.sh`.
    const groups = operators.groupsReconciledBy(workload);
    const ofAddOn = groups.includes(subject.group) ? [] : groups.flatMap(wordsOfGroup);
    return shared.some((word) => !resemblesAny(word, ofAddOn));
  });
}

function wordsOfGroup(group: string): string[] {
  return group.split(/[.-]/).slice(0, -1);
}

function resemblesAny(word: string, others: readonly string[]): boolean {
  return others.some(
    (other) =>
      Math.min(other.length, word.length) >= SHORTEST_NAME && (other.startsWith(word) || word.startsWith(other)),
  );
}

/** The update that prunes an object may also take away the rights by which its operator is recognised. */
function formerOperatorOf(builder: NeedsBuilder, former: Operators, subject: KubeObject): Operator | undefined {
  const operator = builder.isLeaving(subject) ? operatorOf(builder, former, subject) : undefined;
  const running = operator?.conditions[0];
  const targets = running?.targets.flatMap((workload) => builder.currentOf(workload)) ?? [];
  return running && { ...operator, conditions: [{ ...running, targets }] };
}

export function operatorNeeds(builder: NeedsBuilder, operators: Operators, rightChanges: RightChanges): void {
  const former = new Operators(builder.formerIndex, rightChanges.before);
  for (const subject of builder.index.objects) {
    const finalizer = finalizerOf(builder, subject);
    const custom = isCustom(subject);
    if (!custom && !finalizer) continue;
    const current = operatorOf(builder, operators, subject);
    const operator = current?.conditions[0] ? current : formerOperatorOf(builder, former, subject);
    const workloads = operator?.conditions[0]?.targets;
    if (!operator || !workloads?.[0] || workloads.includes(subject)) continue;

    const objects = [subject, ...workloads];
    const { guess } = operator;
    const guessed = (reason: Reason): Reason =>
      restingOn(operator.rule, guess ? { ...reason, imposedBy: A_GUESS, guess } : reason);
    const reports = guessed(
      byKubernetes(`${nameOf(workloads[0])} is its operator, and reports its status.`, undefined, objects),
    );
    const reason =
      finalizer === false ? reports : guessed(finalizerReason(finalizer, finalizerRuleOf(builder, subject), objects));
    // A workload that may only update the object is as likely to be a client. It then only improves Tideway's order.
    const readyDoubt = operator.reports ? undefined : 'hint';
    const doubt =
      finalizer === false || (!finalizer && guess && !operator.reports) ? 'hint' : finalizer ? undefined : 'doubtful';
    const { group, name, namespace } = subject;
    const right = { verbs: WRITE_VERBS, group, resource: builder.index.pluralOf(subject), name, namespace };
    const rights = rightChanges.conditionsFor(
      workloads.flatMap((one) => workloadOf(one) ?? []),
      right,
    );
    for (const condition of [...operator.conditions, ...rights]) {
      if (custom)
        builder.need({ subject, to: 'ready', role: 'status', ...condition, doubt: readyDoubt, reason: reports });
      builder.need({ subject, to: 'delete', ...condition, doubt, reason });
    }
  }
}

/** `objects` are the object with the finalizer, and then its operator. */
function finalizerReason(finalizer: string | undefined, rule: Rule | undefined, objects: KubeObject[]): Reason {
  const removal = `only its operator, ${nameOf(objects[1]!)}, removes.`;
  if (finalizer === undefined)
    return {
      ...byKubernetes(`It may carry a finalizer that ${removal}`, undefined, objects),
      code: 'possible-finalizer',
      guess: {
        claim: `Nothing says whether ${objects[0]!.kind} gets a finalizer, and many custom resources do.`,
        settle: 'Give it a rule with `finalizer: NAME` if it does, or `finalizer: false` if not.',
      },
    };
  const what = `the finalizer ${finalizer}, which ${removal}`;
  const isDeclared = operatorFinalizersOf(objects[0]!.body).includes(finalizer);
  if (rule?.finalizer === finalizer && !(rule.guess && isDeclared))
    return byRule({ ...rule, because: undefined }, `It gets ${what}`, objects);
  return byKubernetes(`It has ${what}`, { object: objects[0]!, path: ['metadata', 'finalizers'] }, objects);
}
