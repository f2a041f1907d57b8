import type { Note } from '../../model/need.ts';
import { nameOf, typeOf, type KubeObject, type Manifest } from '../../model/object.ts';

/** The kinds that deploy other objects and that Tideway cannot expand, by the tool that reads them. */
const GENERATORS: Readonly<Record<string, readonly string[]>> = {
  'Cluster API': ['ClusterResourceSet.addons.cluster.x-k8s.io', 'HelmChartProxy.addons.cluster.x-k8s.io'],
  'Config Sync': ['RootSync.configsync.gke.io', 'RepoSync.configsync.gke.io'],
  Crossplane: [
    'Release.helm.crossplane.io',
    'Release.helm.m.crossplane.io',
    'Object.kubernetes.crossplane.io',
    'Object.kubernetes.m.crossplane.io',
  ],
  Fleet: ['GitRepo.fleet.cattle.io', 'Bundle.fleet.cattle.io', 'HelmOp.fleet.cattle.io'],
  k0s: ['Chart.helm.k0sproject.io'],
  k3s: ['HelmChart.helm.cattle.io'],
  'kapp-controller': ['App.kappctrl.k14s.io', 'PackageInstall.packaging.carvel.dev'],
  Kluctl: ['KluctlDeployment.gitops.kluctl.io'],
  kro: ['ResourceGraphDefinition.kro.run'],
  'Open Cluster Management': [
    'ManifestWork.work.open-cluster-management.io',
    'ManifestWorkReplicaSet.work.open-cluster-management.io',
    'Subscription.apps.open-cluster-management.io',
  ],
  Sveltos: ['ClusterProfile.config.projectsveltos.io', 'Profile.config.projectsveltos.io'],
  'Weave GitOps': ['GitOpsSet.templates.weave.works'],
};

const TOOLS = new Map(Object.entries(GENERATORS).flatMap(([tool, types]) => types.map((type) => [type, tool])));

export function isOtherGenerator(manifest: Manifest): boolean {
  return TOOLS.has(typeOf(manifest));
}

export function unexpandedNote(object: KubeObject): Note {
  const message = `${nameOf(object)} was not read: Tideway does not expand what ${TOOLS.get(object.type)} deploys from it; check those objects as files.`;
  return { code: 'unexpanded-generator', message, object, origin: object.origin };
}
