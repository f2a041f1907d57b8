// Learns from managedFields which finalizers a kind gets at run time, and which workloads remove them.
import { managersOf } from '../../diagnose/live/find-operator.ts';
import { isTerminating, type ExistingObject } from '../../diagnose/live/observed-object.ts';
import { operatorFinalizersOf } from '../../kube/finalizers.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { compareText, distinct, groupBy } from '../../model/collections.ts';
import { recordAt, textAt, type Path } from '../../model/json.ts';
import { fullNameOf } from '../../model/object.ts';
import { listed, namesOf } from '../../model/phrases.ts';
import { Operators } from '../../needs/kubernetes/operators.ts';
import type { Rule, Selector } from '../../needs/rules/rule.ts';
import { celString, exactly, ruleName } from '../learned-rules.ts';
import { isDeclaredBy, isDeployerManager, isMadeByController } from './field-managers.ts';
import { celPath } from './name-patterns.ts';
import { seenOn, type Observations } from './observations.ts';
import { reportsStatus, type ObservedCluster } from './observed-cluster.ts';
import type { Workloads } from './workloads.ts';

/** Such a field says which of several controllers an object is meant for. Classes of pods and volumes do not. */
const CLASS_FIELD = /^((?!storage|volume|priority|runtime)\w+ClassName|loadBalancerClass|controllerName)$/;

/** The objects of one kind, or of one class of it. */
interface Population {
  readonly objects: readonly ExistingObject[];
  readonly match: Selector;
  readonly className?: string;
}

/** A finalizer that was added at run time, and the objects that have it. */
interface AddedFinalizer {
  readonly name: string;
  readonly carriers: readonly ExistingObject[];
  readonly managers: readonly string[];
  readonly remover?: ExistingObject;
  /** It is from the operator that reports the objects' status, and not from another controller. */
  readonly isOwn: boolean;
}

export class FinalizerLearner {
  readonly #operators: Operators;

  constructor(
    readonly cluster: ObservedCluster,
    readonly workloads: Workloads,
    readonly seen: Observations,
  ) {
    this.#operators = new Operators(cluster.known.index, cluster.rbac);
  }

  learn(): void {
    for (const objects of this.cluster.byType.values()) {
      for (const population of populationsOf(objects)) this.#learnOf(population);
    }
  }

  #learnOf(population: Population): void {
    const { objects, className } = population;
    const added = this.#addedTo(objects);
    if (!isCustom(objects[0]!) && className === undefined) {
      // Any controller may hold one Secret or Service, which says nothing about the others.
      for (const { name, carriers, managers } of added.filter(({ carriers }) => !this.#ruleOn(carriers[0]!))) {
        const text = `The finalizer ${name} is on ${namesOf(carriers, 3)}${from(managers)}. Nothing shows which others get it.`;
        this.seen.undecided.push(text);
      }
      return;
    }

    const main = added.find(({ isOwn }) => isOwn) ?? added.find(({ remover }) => !remover);
    const isNew = main !== undefined && this.#learnFinalizer(population, main);
    for (const other of added) {
      if (other !== main && !(other.isOwn && other.remover === main?.remover)) this.#learnRemover(population, other);
    }
    if (added.length === 0) this.#learnAbsence(population);
    this.#learnOperator(population, main?.isOwn ? main : undefined, isNew);
  }

  /** The commonest comes first. */
  #addedTo(objects: readonly ExistingObject[]): AddedFinalizer[] {
    const found = objects.flatMap((object) =>
      operatorFinalizersOf(object.live)
        .map((name) => ({ name, object, managers: managersOf(object, name) }))
        .filter(({ managers }) => !isDeclaredBy(object, managers)),
    );
    const added = [...groupBy(found, ({ name }) => name)].map(([name, all]): AddedFinalizer => {
      const carriers = all.map(({ object }) => object);
      const managers = distinct(all.flatMap((one) => one.managers)).sort(compareText);
      const remover = this.#workloadBehind(managers, carriers);
      const reporters = reportersOf(carriers);
      const reporter = this.#workloadBehind(reporters, carriers);
      const isReporter = managers.some((manager) => reporters.includes(manager)) || (!!remover && remover === reporter);
      return {
        name,
        carriers,
        managers,
        remover,
        isOwn: managers.length > 0 && (reporters.length === 0 || isReporter),
      };
    });
    return added.sort((a, b) => b.carriers.length - a.carriers.length || compareText(a.name, b.name));
  }

  /** The one workload that the managers stand for on every object, if there is one. */
  #workloadBehind(managers: readonly string[], objects: readonly ExistingObject[]): ExistingObject | undefined {
    const found = distinct(objects.map((object) => this.workloads.behind(managers, object).certain));
    return found.length === 1 ? found[0] : undefined;
  }

  #ruleOn(object: ExistingObject): Rule | undefined {
    return this.cluster.rulesAbout(object).findLast(({ finalizer }) => finalizer !== undefined);
  }

  /** Returns whether the finalizer is news. */
  #learnFinalizer(population: Population, finalizer: AddedFinalizer): boolean {
    const { name, carriers, managers, isOwn } = finalizer;
    const byRule = groupBy(carriers, (carrier) => this.#ruleOn(carrier));
    const denying = [...byRule.keys()].filter((rule): rule is Rule => rule?.finalizer === false);
    for (const rule of isOwn ? denying : []) {
      const what = `${name} is on ${namesOf(byRule.get(rule)!, 3)}${from(managers)}`;
      this.seen.contradict(rule, `says that ${carriers[0]!.kind} gets no finalizer, but ${what}.`);
    }
    // A later rule wins. It may correct a shipped one, but what users have written stays theirs to change.
    const isCorrection = isOwn && denying.length > 0 && denying.every(({ source }) => source === 'shipped');
    if (!isCorrection && [...byRule.keys()].some(Boolean)) return false;
    const doubt = isOwn ? undefined : `The finalizer ${name} is taken to be from the operator of ${carriers[0]!.kind}.`;
    this.seen.rules.push({
      name: nameFor(population, 'finalizer'),
      match: population.match,
      finalizer: name,
      guess: doubt ?? this.#doubtAbout(population, finalizer),
      because: evidenceOf(population, finalizer),
    });
    return true;
  }

  /** `finalizer` and `operator` describe one controller, so a second one's finalizer becomes a need. */
  #learnRemover(population: Population, finalizer: AddedFinalizer): void {
    const { name, carriers, remover } = finalizer;
    if (carriers.every((carrier) => this.#ruleOn(carrier)?.finalizer === name)) return;
    const evidence = evidenceOf(population, finalizer);
    if (!remover) return void this.seen.undecided.push(`${evidence} No workload is known to remove it.`);
    this.seen.rules.push({
      name: nameFor(population, 'needs', remover.name),
      match: population.match,
      to: 'delete',
      needs: exactly(remover, 'other'),
      // Another controller picks the objects that it holds, so one of them shows nothing about the kind.
      guess: this.#doubtAbout(population, finalizer, 2),
      because: `${evidence} That is ${fullNameOf(remover)}, which has to remove it.`,
    });
  }

  #doubtAbout({ objects }: Population, { name, carriers }: AddedFinalizer, fewest = 1): string | undefined {
    const { kind, type } = objects[0]!;
    const having = new Set(carriers);
    const lacks = (object: ExistingObject): boolean =>
      !having.has(object) && !isTerminating(object) && !operatorFinalizersOf(object.live).includes(name);
    const claim = `Every ${kind} is taken to get the finalizer ${name}`;
    if (objects.some(lacks)) return `${claim}, although some on the cluster lack it.`;
    if (carriers.length < fewest) return `${claim}, although only one was seen.`;
    return this.cluster.hasAll(type) ? undefined : `${claim}, although not all could be read.`;
  }

  #learnAbsence(population: Population): void {
    const { objects, match } = population;
    const { kind, type } = objects[0]!;
    const isBare = (object: ExistingObject): boolean =>
      this.cluster.isSettled(object) && operatorFinalizersOf(object.live).length === 0;
    if (!objects.every(isBare)) return;
    const byRule = groupBy(objects, (object) => this.#ruleOn(object));
    for (const [rule, bare] of byRule) {
      if (!rule?.finalizer) continue;
      const what = `no finalizer is on ${namesOf(bare, 3)}, which ${bare.length > 1 ? 'are' : 'is'} ready`;
      this.seen.contradict(rule, `says that ${kind} gets the finalizer ${rule.finalizer}, but ${what}.`);
    }
    const isInManifests = isCustom(objects[0]!) && !objects.every(isMadeByController);
    if (!isInManifests || [...byRule.keys()].some(Boolean) || !this.cluster.hasAll(type)) return;
    const because = `No finalizer is on ${seenOn(objects, objects)}, although the status is ready.`;
    this.seen.rules.push({ name: nameFor(population, 'no-finalizer'), match, finalizer: false, because });
  }

  #learnOperator(population: Population, finalizer: AddedFinalizer | undefined, hasNewFinalizer: boolean): void {
    const { objects, match } = population;
    const written = finalizer?.carriers ?? objects.filter(reportsStatus);
    const managers = distinct([...(finalizer?.managers ?? []), ...reportersOf(written)]);
    const [sample] = written;
    const isStated = objects.some((object) =>
      this.cluster.rulesAbout(object).some(({ operator }) => operator !== undefined),
    );
    if (!sample || managers.length === 0 || isStated) return;
    if (!hasNewFinalizer && (!isCustom(sample) || objects.every(isMadeByController))) return;

    const operator = this.#workloadBehind(managers, written);
    if (!operator) {
      if (!hasNewFinalizer) return;
      const alike = distinct(
        written.map((object) => this.workloads.behind(managers, object)).flatMap((one) => one.certain ?? one.alike),
      );
      const perhaps = alike.length > 0 ? `It may be ${listed(alike.slice(0, 3).map(fullNameOf), 'or')}.` : '';
      const what = `No single workload is known to be field manager ${listed(managers, 'or')}, the operator of ${sample.type}.`;
      return void this.seen.undecided.push(`${what} ${perhaps}`.trim());
    }
    const { conditions, reports } = this.#operators.of(sample);
    const isShownByRbac = reports && conditions[0]!.targets.every((target) => target === operator);
    if (isShownByRbac && !hasNewFinalizer) return;
    const wrote = `Field manager ${listed(managers)} wrote the ${finalizer ? 'finalizer' : 'status'} of ${seenOn(written, objects)}.`;
    this.seen.rules.push({
      name: nameFor(population, 'operator'),
      match,
      operator: this.workloads.hasNamesake(operator) ? `${operator.namespace}/${operator.name}` : operator.name,
      because: `${wrote} Only ${fullNameOf(operator)} has that name and the right to write it.`,
    });
  }
}

function populationsOf(objects: readonly ExistingObject[]): Population[] {
  const { group, kind } = objects[0]!;
  const fields = objects.flatMap(({ live }) =>
    Object.keys(recordAt(live, 'spec')).filter((key) => CLASS_FIELD.test(key) && textAt(live, 'spec', key)),
  );
  const [field] = distinct(fields).sort(compareText);
  if (field === undefined) return [{ objects, match: exactly({ group, kind }) }];
  const path: Path = ['spec', field];
  return [...groupBy(objects, ({ live }) => textAt(live, ...path))].map(([className, members]) => {
    const where =
      className === undefined ? `!has(self.spec.${field})` : `self${celPath(path)} == ${celString(className)}`;
    return { objects: members, className, match: { ...exactly({ group, kind }), where } };
  });
}

function reportersOf(objects: readonly ExistingObject[]): string[] {
  const managers = distinct(objects.flatMap((object) => managersOf(object)));
  return managers.filter((manager) => !isDeployerManager(manager)).sort(compareText);
}

function nameFor({ objects, className = '' }: Population, ...words: readonly string[]): string {
  return ruleName(className, objects[0]!.kind, ...words);
}

function from(managers: readonly string[]): string {
  return managers.length > 0 ? `, from field manager ${listed(managers)}` : '';
}

function evidenceOf({ objects }: Population, { name, carriers, managers }: AddedFinalizer): string {
  return `The finalizer ${name} is on ${seenOn(carriers, objects)}${from(managers)}.`;
}
