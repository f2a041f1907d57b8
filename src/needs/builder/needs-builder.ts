import { builtInType } from '../../kube/built-in-types.ts';
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import { cached, distinct, pushTo } from '../../model/collections.ts';
import { imposedByRule, isLearned, type Guess, type Reason } from '../../model/graph.ts';
import {
  anyOf,
  type Containment,
  type Content,
  type Contention,
  type Effect,
  type Facts,
  type Need,
  type NeedCondition,
  type Note,
} from '../../model/need.ts';
import { nameOf, typeOf, type KubeObject, type Place } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import type { Problem } from '../../model/problem.ts';
import { startsPodsNow } from '../../model/workload.ts';
import { removesProvided } from '../rules/installers.ts';
import type { Rule } from '../rules/rule.ts';
import { groupsProvidedBy, matchesAny, namesFrom, selects, selectsType, unseenValues } from '../rules/selector.ts';
import { GuardList } from './guard-list.ts';
import { keyIn, ObjectIndex } from './object-index.ts';

export interface NeedsOptions {
  readonly rules: readonly Rule[];
  /**
   * These objects are being pruned. No remaining object depends on them, and what they refer to may already be gone.
   */
  readonly leaving?: ReadonlySet<KubeObject>;
  /** In an update: the manifests of the earlier revision, by key. */
  readonly former?: ReadonlyMap<string, KubeObject>;
  /** The sources of these Applications and HelmReleases were read, so their objects are in the input. */
  readonly read?: ReadonlySet<KubeObject>;
  /** The deployer creates these namespaces itself. */
  readonly namespaces?: ReadonlySet<string>;
  /** These come from a real cluster, if there is one to read. */
  readonly storageClasses?: readonly KubeObject[];
  /** What the cluster has. What it shows is no longer assumed. */
  readonly snapshot?: Snapshot;
  /** Is called for each referenced object that is not in the input, so that the caller can look it up. */
  readonly onMissing?: (reference: NeedByName) => void;
}

/** A need on one object by name. That object may be in the input, be provided by something in it, or be missing. */
export interface NeedByName extends Omit<Need, 'targets' | 'count'> {
  readonly type: string;
  readonly name: string;
  readonly namespace?: string;
  /** Words the reason with the target's name, for a target that only another object provides. */
  readonly naming?: (target: string) => string;
}

/** A reason in words. A function gets "it", or the name of the target where an explanation must give that. */
export type ReasonWording = string | ((target: string) => string);

/** For each list of rules, those that can match each type. A search for fixes asks again in every trial. */
const rulesOfTypes = new WeakMap<readonly Rule[], Map<string, Rule[]>>();

/** Collects the needs of one input, and holds the indexes in which they are looked up. */
export class NeedsBuilder implements Facts {
  readonly index: ObjectIndex;
  readonly provisions = new Provisions();
  readonly needs: Need[] = [];
  readonly guards = new GuardList();
  readonly contentions: Contention[] = [];
  readonly containments: Containment[] = [];
  readonly effects: Effect[] = [];
  readonly problems: Problem[] = [];
  /** The references that neither the input nor the snapshot answers. */
  readonly absent: NeedByName[] = [];
  readonly assumed = new Map<string, Note>();
  /**
   * These claims wait for a first consumer, but no pod starts now. Each maps to the CronJobs or idle workloads that
   * mount it.
   */
  readonly idleClaims = new Map<KubeObject, readonly KubeObject[]>();
  /** These objects cannot become ready, whatever the order. */
  readonly neverReady = new Map<KubeObject, Reason>();
  readonly rulesAbout = new Map<KubeObject, readonly Rule[]>();
  #formerIndex: ObjectIndex | undefined;

  constructor(
    objects: readonly KubeObject[],
    readonly options: NeedsOptions,
  ) {
    this.index = new ObjectIndex(objects);
    const rulesByType = cached(rulesOfTypes, options.rules, () => new Map<string, Rule[]>());
    const aboutWholeTypes = new Set(
      options.rules.filter(({ match }) => Object.keys(match).every((key) => key === 'group' || key === 'kind')),
    );
    for (const object of objects) {
      const ofType = cached(rulesByType, object.type, () =>
        options.rules.filter(({ match }) => selectsType(match, object)),
      );
      if (ofType.length === 0) continue;
      const home = this.namespaceOf(object);
      const rules = ofType
        .filter((rule) => aboutWholeTypes.has(rule) || selects(rule.match, object, undefined, home))
        .filter((rule) => rule.source !== 'former' || this.isLeaving(object));
      if (rules.length > 0) this.rulesAbout.set(object, rules);
      for (const rule of rules) if (rule.provides) this.provisions.add(object, rule);
    }
  }

  namespaceOf(object: KubeObject): KubeObject | undefined {
    return this.index.find(object, 'Namespace', object.namespace)[0];
  }

  isRead(installer: KubeObject): boolean {
    return this.options.read?.has(installer) ?? false;
  }

  isLeaving(object: KubeObject): boolean {
    return this.options.leaving?.has(object) ?? false;
  }

  /** Returns the manifest that an object had in the earlier revision, if this is an update and it had one. */
  formerOf(object: KubeObject): KubeObject | undefined {
    return this.options.former?.get(object.key);
  }

  /** The objects of the earlier revision. It is empty unless this is an update. */
  get formerIndex(): ObjectIndex {
    return (this.#formerIndex ??= new ObjectIndex([...(this.options.former?.values() ?? [])]));
  }

  /** Returns the manifests that stand for an object of the earlier revision now. That is itself if it is leaving. */
  currentOf(former: KubeObject): readonly KubeObject[] {
    return this.index.find(former, former.type, former.name, former.namespace);
  }

  /**
   * Narrows a condition to the revisions of its targets that have the content. It returns the same condition if the
   * update neither adds nor drops that: what no manifest has may be put there on the cluster.
   */
  withContent<T extends NeedCondition>(condition: T, content: Content): T {
    const differs = (target: KubeObject): boolean => {
      const former = this.formerOf(target);
      const manifests = condition.targets.filter(({ key }) => key === target.key);
      return former !== undefined && content.isIn(former) !== manifests.some(content.isIn);
    };
    return condition.targets.some(differs) ? { ...condition, content } : condition;
  }

  /** Adds a need, unless it has no targets. */
  need(need: Need): void {
    if (need.targets.length > 0) this.needs.push(inOneShape(need));
  }

  refer(reference: NeedByName): void {
    const { subject, type, name, namespace = subject.home, naming, state, reason, doubt } = reference;
    const targets = this.index.find(subject, type, name, namespace);
    if (targets.length > 0) {
      if (!targets.includes(subject)) this.need({ targets, count: 1, ...reference });
      return;
    }
    this.options.onMissing?.(reference);
    const provisions = this.provisions.ofObject(subject, type, name, namespace);
    const what = `${type.split('.')[0]} ${name}`;
    if (provisions.length > 0 && state !== 'gone') {
      const use = naming?.(what) ?? reason.because;
      const because = `${use} ${provisions[0]!.rule.because ?? `${what} is made at run time.`}`;
      const guess = reason.guess ?? guessAbout(provisions);
      const rested = restingOn(provisions[0]!.rule, Object.assign({}, reason, { because, guess }));
      const made = (how: Partial<Need> & NeedCondition): Need => Object.assign({}, reference, { reason: rested }, how);
      this.need(made(provided(provisions)));
      const starters = provisions.length === 1 ? this.#workloadsBehind(provisions[0]!) : [];
      if (!starters.includes(subject)) this.need(made({ survives: true, ...anyOf(starters, 'admitted') }));
    } else if (!doubt && state !== 'gone') {
      const isThere = this.options.snapshot?.has({ cluster: subject.cluster, type, name, home: namespace });
      if (isThere === false) this.absent.push(reference);
      if (isThere !== undefined) return;
      const message = `${what} is not in the input, and is taken to be there.`;
      const note = { code: 'external-object', message, external: what, object: subject };
      this.assume(`${type}|${namespace}|${name}`, note);
    }
  }

  /** Lists the workloads of which one must have pods before the provided object is made. */
  #workloadsBehind({ provider, rule }: Provision): KubeObject[] {
    const selector = rule.provides?.withPodsOf;
    if (!selector) return [];
    return this.index.workloads
      .filter(startsPodsNow)
      .map(({ object }) => object)
      .filter((object) => keyIn(object, object.home) === keyIn(provider, provider.home) && !this.isLeaving(object))
      .filter((object) => selects(selector, object, provider));
  }

  /** Records an assumption once for each `topic`. */
  assume(topic: string, note: Note): void {
    if (!this.assumed.has(topic)) this.assumed.set(topic, note);
  }
}

/** Needs are read in every phase, which is several times faster if all have the same keys in the same order. */
function inOneShape(need: Need): { [Key in keyof Required<Need>]: Need[Key] } {
  const { subject, to, targets, count, state, content, reason, doubt, role } = need;
  const { once, passesDryRun, survives, lasting, approximate } = need;
  return {
    subject,
    to,
    targets,
    count,
    state,
    content,
    reason,
    doubt,
    role,
    once,
    passesDryRun,
    survives,
    lasting,
    approximate,
  };
}

export function provided(provisions: readonly Provision[]): Pick<Need, 'targets' | 'count' | 'state' | 'survives'> {
  const providers = distinct(provisions.map(({ provider }) => provider));
  const survives = provisions.some(({ provider, rule }) => !removesProvided(provider, rule));
  return { survives, ...anyOf(providers, provisions.find(({ state }) => state)?.state ?? 'ready') };
}

/** Returns a guess if each rule is one, or takes a chart value to have its default where unread values may differ. */
export function guessAbout(provisions: readonly Provision[]): Guess | undefined {
  if (provisions[0] && provisions.every(({ rule }) => rule.guess)) return guessOf(provisions[0].rule);
  const unseen = provisions.map(({ provider, rule }) => unseenValues(rule.match, provider));
  if (!provisions[0] || unseen.some((paths) => paths.length === 0)) return undefined;
  const paths = listed(unseen[0]!);
  return {
    claim: `${nameOf(provisions[0].provider)} also takes values from elsewhere, which are taken to leave ${paths} unset.`,
    settle: `Have its chart read with \`tideway fetch\`, or set ${paths} in its own values.`,
  };
}

export function byKubernetes(because: string, at?: Place, objects?: readonly KubeObject[]): Reason {
  return { kind: 'need', because, imposedBy: 'Kubernetes', at, objects };
}

export function referenceReason(because: ReasonWording, at: Place): Pick<NeedByName, 'reason' | 'naming'> {
  if (typeof because === 'string') return { reason: byKubernetes(because, at) };
  return { reason: byKubernetes(because('it'), at), naming: because };
}

export function byRule(rule: Rule, fallback: string, objects?: readonly KubeObject[]): Reason {
  // The user cannot edit a shipped rule, so its findings point at the object instead.
  const at = rule.source === 'shipped' ? undefined : rule.origin;
  const because = rule.because ?? fallback;
  return { kind: 'need', because, imposedBy: imposedByRule(rule), at, objects, guess: guessOf(rule) };
}

/** A reason that rests on a learned rule names that rule as its source, whoever else imposes it. */
export function restingOn(rule: Rule | undefined, reason: Reason): Reason {
  return rule?.learned && !isLearned(reason) ? { ...reason, imposedBy: imposedByRule(rule) } : reason;
}

export function guessOf({ guess, name, learned }: Rule): Guess | undefined {
  const settle = learned
    ? `If that is so, remove \`guess\` from the learned rule ${name}. If not, remove the rule.`
    : 'If that is so, give the finding the `severity` error in tideway.yaml. If not, `accept` it there.';
  return guess === undefined ? undefined : { claim: guess, settle };
}

type KindOnCluster = Pick<KubeObject, 'cluster' | 'group' | 'kind' | 'type'>;

interface Provision {
  readonly provider: KubeObject;
  readonly rule: Rule;
  /** Set if the object may be there before its provider is ready. */
  readonly state?: 'admitted';
}

/** Indexes the objects and kinds that are in no manifest, but that a rule says an object of the input provides. */
class Provisions {
  readonly #objects = new Map<string, Provision[]>();
  readonly #installers: (Provision & { readonly groups: readonly string[] })[] = [];
  readonly #installersByType = new Map<string, Provision[]>();

  add(provider: KubeObject, rule: Rule): void {
    const { group = '', kind, nameFrom, namespaceFrom } = rule.provides ?? {};
    const groups = groupsProvidedBy(provider, rule);
    if (groups.length > 0) this.#installers.push({ provider, rule, groups });
    if (kind === undefined) return;
    const [home = provider.home] = namespaceFrom ? namesFrom(namespaceFrom, provider) : [];
    const namespace = builtInType(group, kind)?.namespaced === false ? '' : home;
    for (const name of nameFrom ? namesFrom(nameFrom, provider) : [provider.name]) {
      this.addObject({ provider, rule }, typeOf({ group, kind }), namespace, name);
    }
  }

  addObject(provision: Provision, type: string, namespace: string, name: string): void {
    pushTo(this.#objects, keyIn(provision.provider, type, namespace, name), provision);
  }

  ofObject(from: KubeObject, type: string, name: string, namespace: string): Provision[] {
    const found =
      this.#objects.get(keyIn(from, type, namespace, name)) ?? this.#objects.get(keyIn(from, type, '', name));
    return found?.filter(({ provider }) => provider !== from) ?? [];
  }

  ofKind(object: KindOnCluster): Provision[] {
    return cached(this.#installersByType, keyIn(object, object.type), () =>
      this.#installers.filter(
        ({ provider, rule, groups }) =>
          provider.cluster === object.cluster &&
          // The kind that installs an operator must already be served, so that operator does not provide it.
          provider.type !== object.type &&
          matchesAny(groups, object.group) &&
          matchesAny(rule.provides?.kinds, object.kind) &&
          namesKind(provider, rule, object),
      ),
    );
  }
}

function namesKind(provider: KubeObject, { provides }: Rule, { kind, type }: KindOnCluster): boolean {
  return !provides?.kindsFrom || namesFrom(provides.kindsFrom, provider).some((name) => name === kind || name === type);
}
