// What the input needs and does not bring, where a snapshot shows that the cluster lacks it too.
import { isCliqueSet } from '../cliques/model/labels.ts';
import { builtInType, conventionalPlural } from '../kube/built-in-types.ts';
import { CRD } from '../kube/crd.ts';
import { isCustom, parseGroupKind } from '../kube/group-kind.ts';
import { isCreatedAutomatically } from '../kube/namespaces.ts';
import { describeMissingKey, hasOperatorMetadata, keysIn } from '../kube/pod-keys.ts';
import { INGRESS, INGRESS_CLASS } from '../kube/snapshot/records.ts';
import type { Snapshot, Sought } from '../kube/snapshot/snapshot.ts';
import { CLAIM, STORAGE_CLASS } from '../kube/volumes.ts';
import { distinctBy } from '../model/collections.ts';
import { isPatch } from '../model/eno/patch.ts';
import type { Guess } from '../model/graph.ts';
import { listAt, pathOfText, textAt, type Path } from '../model/json.ts';
import { nameOf, type KubeObject, type Place } from '../model/object.ts';
import { listed } from '../model/phrases.ts';
import { didYouMean } from '../model/spelling.ts';
import { startsPodsNow, workloadOf, type Workload } from '../model/workload.ts';
import type { NeedByName, NeedsBuilder } from './builder/needs-builder.ts';
import { keyUses } from './kubernetes/key-uses.ts';
import { roleReferenceOf, WRITE_VERBS, type Rbac } from './kubernetes/rbac.ts';

/** An object, a key or a kind that is neither in the input nor on the cluster. */
export interface Absence {
  readonly subject: KubeObject;
  /** The object that is missing, that lacks the key, or the CRD that would serve the kind. */
  readonly sought: Sought;
  /** Such as `cannot start`. */
  readonly outcome: string;
  readonly cause: string;
  readonly because: string;
  /** Kubernetes, by default. */
  readonly imposedBy?: string;
  readonly at: Place;
  readonly help: string;
  /** The same in every revision. */
  readonly signature: string;
  /** Set if something may yet make it, or the subject may do without. */
  readonly guess?: Guess;
}

const OUTCOMES = { apply: 'cannot be applied', admit: 'gets no pods', ready: 'cannot become ready' } as const;
const BROAD_ROLES = ['cluster-admin', 'admin', 'edit'];
/** A name with a placeholder in it is not the one that will be looked up. */
const PLAIN_NAME = /^[a-z0-9][a-z0-9.:-]*$/;

export function findAbsences(builder: NeedsBuilder, rbac: Rbac): Absence[] {
  const { snapshot } = builder.options;
  if (!snapshot) return [];
  const finder = new AbsenceFinder(builder, rbac, snapshot);
  return [
    ...builder.index.objects.flatMap((object) => finder.ofKind(object) ?? []),
    ...builder.absent.flatMap((reference) => finder.ofObject(reference) ?? []),
    ...builder.index.workloads.filter(startsPodsNow).flatMap((workload) => finder.ofKeys(workload)),
  ].filter(({ subject }) => !builder.isLeaving(subject));
}

class AbsenceFinder {
  readonly #builder: NeedsBuilder;
  readonly #rbac: Rbac;
  readonly #snapshot: Snapshot;
  /** The objects whose kind something in the input serves, or may. */
  readonly #provided: ReadonlySet<KubeObject>;

  constructor(builder: NeedsBuilder, rbac: Rbac, snapshot: Snapshot) {
    this.#builder = builder;
    this.#rbac = rbac;
    this.#snapshot = snapshot;
    this.#provided = new Set(builder.needs.filter(({ role }) => role === 'kind').map(({ subject }) => subject));
  }

  ofKind(subject: KubeObject): Absence | undefined {
    const { type, kind, group, version } = subject;
    if (this.#provided.has(subject) || isPatch(subject) || this.#snapshot.serves(subject) !== false) return undefined;
    const served = this.#snapshot.versionsOf(type);
    const sought = { ...subject, type: CRD, name: `${conventionalPlural(kind)}.${group}` };
    const project = group.split('.').slice(-2).join('.');
    // One kind of a project often defines others, as a template of constraints or of composite resources does.
    const defines = (other: KubeObject): boolean =>
      isCustom(other) &&
      other.type !== type &&
      this.#snapshot.serves(other) !== false &&
      this.#isNew(other) &&
      (other.group.endsWith(project) || pathOfText(other.body.spec, kind) !== undefined);
    const maker =
      isCustom(subject) && (this.#writerOf(sought, ['create']) ?? this.#builder.index.objects.find(defines));
    return {
      ...{ subject, sought, outcome: OUTCOMES.apply, at: { object: subject, path: ['apiVersion'] } },
      cause: `the cluster ${served.length > 0 ? `serves ${type} as ${listed(served)}, and not as ${version}` : `does not serve ${type}`}`,
      because: 'The API server takes only the kinds and versions that it serves.',
      help: served[0]
        ? `write it as ${served[0]}, or first update what serves ${kind}.`
        : `install what defines ${kind} first, or add its CRD to the input.`,
      signature: `needs ${type} ${version}`,
      guess: maker ? notMadeBy(maker, `the CRD of ${kind}`) : undefined,
    };
  }

  ofObject({ subject, to, type, name, namespace = subject.home, reason, naming }: NeedByName): Absence | undefined {
    if (to === 'delete' || !PLAIN_NAME.test(name) || isCreatedAutomatically(type, name)) return undefined;
    // A claim that exists has its volume, and a class may be a mere name that volumes share.
    if (subject.type === CLAIM && type !== 'Namespace' && !this.#isNew(subject)) return undefined;
    if (type === STORAGE_CLASS && this.#inUse('PersistentVolume', 'storageClassName', name, true)) return undefined;
    const sought = { cluster: subject.cluster, type, name, home: namespace };
    const { group, kind } = parseGroupKind(type);
    const isNamespaced = namespace !== '' && builtInType(group, kind)?.namespaced !== false;
    const what = `${kind} ${isNamespaced ? `${namespace}/` : ''}${name}`;
    const others = this.#snapshot.ofType(type).filter((other) => !isNamespaced || other.namespace === namespace);
    const hint = didYouMean(
      name,
      others.map((other) => other.name),
    );
    const at = reason.at ?? subject.origin;
    return {
      ...{ subject, sought, at, outcome: OUTCOMES[to], because: naming?.('it') ?? reason.because },
      cause: `${what} is neither in the input nor on the cluster${hint}`,
      help: `add ${what} to the input, or correct the name. If it has been made since, take a new snapshot.`,
      imposedBy: reason.imposedBy,
      signature: `needs ${type}/${isNamespaced ? `${namespace}/` : ''}${name}`,
      guess: reason.guess ?? this.#doubtAbout(sought, subject, 'path' in at ? at.path : []),
    };
  }

  ofKeys(workload: Workload): Absence[] {
    const { index, provisions } = this.#builder;
    const { object: subject } = workload;
    const uses = keyUses(workload, () => undefined).filter(({ isEnforced }) => isEnforced);
    return distinctBy(uses, ({ kind, name, key }) => [kind, name, key].join()).flatMap((use): Absence | [] => {
      const { kind: type, name, key, because, path } = use;
      const sought = { cluster: subject.cluster, type, name, home: subject.home };
      const declared = index.find(subject, type, name).filter((source) => !this.#builder.isLeaving(source));
      const live = this.#snapshot.find(sought);
      const sources = live ? [...declared, live] : declared;
      const keys = sources.flatMap(({ body }) => keysIn(body, use));
      if (sources.length === 0 || keys.includes(key) || this.#snapshot.has(sought) === undefined) return [];
      if (provisions.ofObject(subject, type, name, subject.home).length > 0) return [];
      const isFilledIn = declared.some(({ body }) => hasOperatorMetadata(body));
      const owner = live && this.#snapshot.ownersOf(live).flatMap((one) => index.find(subject, one.type, one.name))[0];
      const maker = owner ?? this.#writerOf(sought, WRITE_VERBS) ?? this.#mentionerOf(sought, subject);
      const where = declared.length > 0 ? 'in the input and on the cluster' : 'on the cluster';
      const what = `${type} ${subject.home}/${name}`;
      return {
        ...{ subject, sought, because, outcome: 'cannot start', at: { object: subject, path } },
        cause: `${live ? `${where}, ` : ''}${what} ${describeMissingKey(use, keys)}`,
        help: `add the key to ${what}, or correct it. If it has been added since, take a new snapshot.`,
        signature: `needs ${type}/${subject.home}/${name} ${key}`,
        guess: maker
          ? notMadeBy(maker, 'that key')
          : isFilledIn
            ? { claim: `No controller is taken to fill in ${what}.`, settle: ACCEPT }
            : undefined,
      };
    });
  }

  #doubtAbout(sought: Sought, subject: KubeObject, path: Path): Guess | undefined {
    const { type, name } = sought;
    if (path.includes('imagePullSecrets'))
      return { claim: 'Its images are taken to need that Secret. The kubelet also tries without it.', settle: ACCEPT };
    if (type === INGRESS_CLASS && this.#inUse(INGRESS, 'ingressClassName', name, false))
      return { claim: 'No controller is taken to serve that class by its name alone.', settle: ACCEPT };
    const maker = this.#writerOf(sought, ['create'], subject) ?? this.#mentionerOf(sought, subject);
    if (maker) return notMadeBy(maker, name);
    const isInNewNamespace = this.#snapshot.has({ ...sought, type: 'Namespace', name: sought.home }) !== true;
    const original = isInNewNamespace && this.#snapshot.ofType(type).find((other) => other.name === name);
    if (!original) return undefined;
    return { claim: `Nothing is taken to copy it from ${original.namespace} into a new namespace.`, settle: ACCEPT };
  }

  #isNew(object: KubeObject): boolean {
    return this.#snapshot.has(object) !== true;
  }

  #inUse(type: string, field: string, name: string, orInInput: boolean): boolean {
    const objects = [...this.#snapshot.ofType(type), ...(orInInput ? this.#builder.index.ofType(type) : [])];
    return objects.some(({ body }) => textAt(body, 'spec', field) === name);
  }

  /** Finds a workload that may write the object. A service that runs already has had its chance. */
  #writerOf({ cluster, type, name, home }: Sought, verbs: string[], except?: KubeObject): KubeObject | undefined {
    const { group, kind } = parseGroupKind(type);
    const namespace = builtInType(group, kind)?.namespaced === false ? '' : home;
    const right = { verbs, group, resource: conventionalPlural(kind), name, namespace };
    return this.#builder.index.workloads.find(
      (workload) =>
        workload.object !== except &&
        workload.object.cluster === cluster &&
        (workload.runs !== 'service' || this.#isNew(workload.object)) &&
        this.#rbac
          .grantsOf(workload)
          .some(
            (grant) => this.#rbac.allows(grant, right) ?? BROAD_ROLES.includes(roleReferenceOf(grant.binding).name),
          ),
    )?.object;
  }

  /** Finds an object from which an operator may make the other: one that names it, or a new one that it is named after. */
  #mentionerOf({ cluster, type, name, home }: Sought, subject: KubeObject): KubeObject | undefined {
    const { index, rulesAbout } = this.#builder;
    return index.objects.find((other) => {
      if (other === subject || other.cluster !== cluster || (other.type === type && other.name === name)) return false;
      const isNear = other.home === home || other.namespace === '' || isCustom(other);
      // A PodCliqueSet makes nothing that it names.
      if (!isNear || isCliqueSet(other)) return false;
      if (!isCustom(other)) {
        const isTls = listAt(other.body, 'spec', 'tls').some((entry) => textAt(entry, 'secretName') === name);
        const isOfClaims =
          type === CLAIM && workloadOf(other) && other.kind === 'StatefulSet' && name.includes(other.name);
        const isAnnotated = Object.entries(other.annotations).some(
          ([key, value]) => value === name && /secret/i.test(key),
        );
        return isTls || isOfClaims || isAnnotated;
      }
      if (rulesAbout.get(other)?.some(({ provides }) => provides?.kind !== undefined && type.startsWith(provides.kind)))
        return false;
      const isNamesake = name.includes(other.name) && (other.home === home || other.namespace === '');
      return (isNamesake && this.#isNew(other)) || pathOfText(other.body.spec, name) !== undefined;
    });
  }
}

const ACCEPT = 'If that is not so, accept the finding in tideway.yaml.';

function notMadeBy(maker: KubeObject, what: string): Guess {
  return {
    claim: `${nameOf(maker)} is taken not to bring ${what}.`,
    settle: 'If it does, say so with `provides` in a rule, or accept the finding.',
  };
}
