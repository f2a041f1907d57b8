// Learns which Subscription, release, provider or workload brought each CRD.
import type { ExistingObject } from '../../diagnose/live/observed-object.ts';
import { CRD, kindDefinedBy } from '../../kube/crd.ts';
import { APPLICATION, HELM_RELEASE } from '../../kube/gitops-types.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE, releaseNameOf } from '../../kube/helm-releases.ts';
import { compareText, groupBy } from '../../model/collections.ts';
import { listAt, textAt } from '../../model/json.ts';
import { fullNameOf, identityIn, keyOf, typeOf } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { isDeployerKind } from '../../needs/bootstrap.ts';
import { destinationOf, installedBy, SUBSCRIPTION } from '../../needs/rules/installers.ts';
import type { Selector } from '../../needs/rules/rule.ts';
import { celString, exactly, isOrdinaryName, ruleName } from '../learned-rules.ts';
import { controllersWriting, isMadeByController } from './field-managers.ts';
import type { Observations } from './observations.ts';
import type { ObservedCluster } from './observed-cluster.ts';
import type { Workloads } from './workloads.ts';

const SERVICE_VERSION = 'ClusterServiceVersion.operators.coreos.com';
const CHART_INSTALLERS = ['HelmRelease', 'Application'];

interface Source {
  /** Absent for a release that Helm's command line installed. */
  readonly installer?: ExistingObject;
  readonly name: string;
  readonly match: Selector;
  readonly evidence: string;
  /** Deleting the installer takes the kind's operator with it. */
  readonly owned?: boolean;
  readonly guess?: string;
}

export class KindLearner {
  /** The Applications with a chart, by the keys of the objects that they list. */
  readonly #applications = new Map<string, ExistingObject>();

  constructor(
    readonly cluster: ObservedCluster,
    readonly workloads: Workloads,
    readonly seen: Observations,
  ) {
    for (const application of this.#local(APPLICATION)) {
      for (const entry of listAt(application.live, 'status', 'resources'))
        this.#applications.set(keyOf(identityIn(entry)), application);
    }
  }

  learn(): void {
    const brought = this.cluster.ofType(CRD).flatMap((crd) => {
      const { group, kind } = kindDefinedBy(crd.live);
      const type = typeOf({ group, kind });
      const source = isDeployerKind(type) ? undefined : this.#sourceOf(crd, group);
      if (!source || source.installer?.type === type) return [];
      const known = this.cluster.known.provisions.ofKind({ group, kind, type });
      if (known.some(({ provider }) => !source.installer || provider === source.installer)) return [];
      return { source, group, kind };
    });
    for (const members of groupBy(brought, ({ source, group }) => JSON.stringify([source.match, group])).values()) {
      const { source, group } = members[0]!;
      // Several projects may share a group, as in argoproj.io, so the kinds are always listed.
      const kinds = members.map(({ kind }) => kind).sort(compareText);
      this.seen.rules.push({
        name: ruleName(source.name, 'brings', group),
        match: source.match,
        provides: { groups: [group], kinds, owned: source.owned || undefined },
        guess: source.guess,
        because: source.evidence,
      });
    }
  }

  #sourceOf(crd: ExistingObject, group: string): Source | undefined {
    return (
      this.#subscriptionOf(crd) ??
      this.#ownerOf(crd) ??
      this.#releaseSource(crd, group, (release) => `On the cluster, ${release} installed the CRD.`) ??
      this.#workloadOf(crd, group) ??
      this.#chartOf(crd)
    );
  }

  /** The installers of a chart or a package on this cluster. One that reads git has its CRDs in the input. */
  #local(type: string): ExistingObject[] {
    return this.cluster.ofType(type).filter((one) => destinationOf(one) === '' && installedBy(one).length > 0);
  }

  #subscriptionOf(crd: ExistingObject): Source | undefined {
    const owns = (subscription: ExistingObject): boolean =>
      this.cluster.known.index
        .find(subscription, SERVICE_VERSION, textAt(subscription.live, 'status', 'installedCSV') ?? '')
        .flatMap(({ body }) => listAt(body, 'spec', 'customresourcedefinitions', 'owned'))
        .some((entry) => textAt(entry, 'name') === crd.name);
    const installer = this.#local(SUBSCRIPTION).find(owns);
    if (!installer) return undefined;
    const [name] = installedBy(installer) as [string];
    const evidence = `On the cluster, the ClusterServiceVersion of ${fullNameOf(installer)} owns the CRD.`;
    const { group, kind } = installer;
    const match = isOrdinaryName(name) ? { group, kind, installs: name } : exactly({ ...installer, namespace: '' });
    return { installer, name, match, evidence };
  }

  /** Crossplane's CRDs belong to a revision, and that to a Provider. */
  #ownerOf(crd: ExistingObject): Source | undefined {
    const chain = new Set([crd]);
    for (const object of chain) {
      const [owner] = isMadeByController(object) ? this.cluster.ownersOf(object) : [];
      if (owner) chain.add(owner);
    }
    const installer = [...chain].at(-1)!;
    if (installer === crd) return undefined;
    const { group, kind, name } = installer;
    const repository = textAt(installer.live, 'spec', 'package')?.replace(/(:[^:/@]*)?(@.*)?$/, '');
    const where = repository && `(self.spec.package.split('@')[0] + ':').startsWith(${celString(`${repository}:`)})`;
    const match = where ? { group, kind, where } : exactly({ group, kind, name });
    return { installer, name, match, owned: true, evidence: `On the cluster, ${fullNameOf(installer)} owns the CRD.` };
  }

  #releaseOf({ key, labels, annotations }: ExistingObject): ExistingObject | undefined {
    const installed = (release: ExistingObject): boolean => {
      const { group, name, namespace, live } = release;
      if (labels[`${group}/name`] === name && labels[`${group}/namespace`] === namespace) return true;
      const target = textAt(live, 'spec', 'targetNamespace') ?? namespace;
      return annotations[RELEASE_NAME] === releaseNameOf(release) && annotations[RELEASE_NAMESPACE] === target;
    };
    return this.#local(HELM_RELEASE).find(installed) ?? this.#applications.get(key);
  }

  #releaseSource(object: ExistingObject, group: string, word: (release: string) => string): Source | undefined {
    const installer = this.#releaseOf(object);
    if (!installer) return undefined;
    const [chart] = installedBy(installer) as [string];
    const releases = [HELM_RELEASE, APPLICATION].flatMap((type) => this.#local(type));
    // A general chart brings whatever its values say, and an Application with several sources what any of them has.
    const isChartAlone =
      isOrdinaryName(chart) &&
      listAt(installer.live, 'spec', 'sources').filter((source) => !textAt(source, 'ref')).length <= 1 &&
      !releases.some((other) => other !== installer && installedBy(other).includes(chart));
    return {
      installer,
      name: isChartAlone ? chart : installer.name,
      match: isChartAlone ? { kind: CHART_INSTALLERS, installs: chart } : exactly({ ...installer, namespace: '' }),
      owned: this.workloads.withRightsOn(group).some((workload) => this.#releaseOf(workload) === installer),
      evidence: word(fullNameOf(installer)),
    };
  }

  /** Some operators create their CRDs when they start. */
  #workloadOf(crd: ExistingObject, group: string): Source | undefined {
    const managers = controllersWriting(crd);
    const installer = this.workloads.behind(managers, crd, ['create']).certain;
    // A deployer that runs in the cluster also creates CRDs, but has no rights of its own on their groups.
    if (!installer || !this.workloads.withRightsOn(group).includes(installer)) return undefined;
    const evidence = `On the cluster, field manager ${listed(managers)} wrote the CRD. That is ${fullNameOf(installer)}`;
    const match = exactly({
      ...installer,
      namespace: this.workloads.hasNamesake(installer) ? installer.namespace : '',
    });
    return (
      this.#releaseSource(installer, group, (release) => `${evidence}, of ${release}.`) ?? {
        installer,
        name: installer.name,
        match,
        evidence: `${evidence}.`,
      }
    );
  }

  /** The label names the chart that has the template, which may be a subchart of the one that was installed. */
  #chartOf({ labels, annotations }: ExistingObject): Source | undefined {
    const [, chart] = /^([\w.-]+?)-v?\d+\.\d+\.\d+/.exec(labels['helm.sh/chart'] ?? '') ?? [];
    const release = annotations[RELEASE_NAME];
    if (!chart || !release) return undefined;
    const match = { kind: CHART_INSTALLERS, installs: chart };
    const guess = `The chart ${chart} is taken to install this kind, since a label on the CRD names it.`;
    return { name: chart, match, guess, evidence: `On the cluster, the CRD belongs to the Helm release ${release}.` };
  }
}
