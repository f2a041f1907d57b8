import * as s from '../sketches.ts';
import { variantsUnder } from './variant.ts';

const variant = variantsUnder('argocd');
const { wave, hook, job, deployment, annotated } = s;
const SKIP = { [s.OPTIONS]: 'SkipDryRunOnMissingResource=true' };
const FINALIZED = 'finalizers: [example.com/clean-up]';

export default [
  variant(
    'a PreSync hook that waits for a CRD of the main phase',
    'install deadlock wait-cycle: Job/await',
    'CustomResourceDefinition/widgets.example.com',
    'Checked',
    (ok) => [
      job(
        'await',
        hook(ok ? 'Sync' : 'PreSync'),
        s.runs('until oc wait --for condition=established --timeout=60s crd/widgets.example.com; do sleep 5; done'),
      ),
      s.crd('Widget', 'example.com'),
    ],
  ),
  variant(
    'a PreSync hook that mounts an ordinary claim',
    'install deadlock wait-cycle: Job/restore',
    'PersistentVolumeClaim/data',
    'hook: Sync',
    (ok) => [
      job('restore', hook(ok ? 'Sync' : 'PreSync', 0, 'HookSucceeded'), s.mountsClaim('data')),
      `PersistentVolumeClaim data`,
    ],
  ),
  variant(
    'an Ingress a wave before its class',
    'install deadlock wait-cycle: Ingress/web',
    'IngressClass/edge',
    'sync-wave',
    (ok) => [
      `Ingress.networking.k8s.io web spec: {ingressClassName: edge}`,
      `IngressClass.networking.k8s.io /edge ${wave(ok ? 0 : 1)}`,
    ],
  ),
  variant(
    'an ExternalSecret a wave before its store',
    'install deadlock wait-cycle: ExternalSecret/login',
    'SecretStore/vault',
    'sync-wave',
    (ok) => [
      `ExternalSecret.external-secrets.io login spec: {secretStoreRef: {name: vault}, data: [{secretKey: a}]}`,
      `SecretStore.external-secrets.io vault ${wave(ok ? -1 : 1)} spec: {}`,
    ],
  ),
  variant(
    'a resource a wave before its operator',
    'install deadlock wait-cycle: Kafka/main',
    'Deployment/strimzi',
    'sync-wave',
    (ok) => [
      `Kafka.kafka.strimzi.io/v1beta2 main ${wave(ok ? 2 : 0)} spec: {}`,
      s.operator('strimzi', 'kafka.strimzi.io', wave(1)),
    ],
  ),
  variant(
    'a namespace in the wave of the operator, around its resource',
    'teardown race finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'Checked',
    (ok) => [
      [s.operator('widgets', 'example.com'), `Namespace /tenant ${wave(ok ? 1 : 0)}`],
      `Widget.example.com tenant/one ${annotated({ [s.OPTIONS]: 'Delete=false' }, FINALIZED)}`,
    ],
  ),
  variant(
    'a webhook on deletes in the wave of its backend',
    'teardown race webhook-unavailable: ConfigMap/settings',
    'ValidatingWebhookConfiguration/policy',
    'Checked',
    (ok) => [
      s.webhook('policy', 'operations: [DELETE], apiGroups: [""], resources: [configmaps]', wave(ok ? 1 : -1)),
      [s.service('policy'), deployment('policy'), `ConfigMap settings`],
    ],
  ),
  variant(
    'an ALB Ingress in the wave of its controller',
    'teardown race finalizer-stranded: Ingress/web',
    'Deployment/alb',
    'sync-wave',
    (ok) => [
      deployment('alb', wave(0, 'labels: {app.kubernetes.io/name: aws-load-balancer-controller}')),
      `Ingress.networking.k8s.io web ${wave(ok ? 1 : 0)} spec: {ingressClassName: alb}`,
    ],
  ),
  variant(
    "a Service that carries a controller's finalizer",
    'teardown race finalizer-stranded: Service/edge',
    'Deployment/balancer',
    'sync-wave',
    (ok) => [
      [`ServiceAccount balancer`, deployment('balancer', '', 'serviceAccountName: balancer')],
      `Role.rbac.authorization.k8s.io balancer rules: [{apiGroups: [""], resources: [services, services/status], verbs: [patch]}]`,
      `RoleBinding.rbac.authorization.k8s.io balancer roleRef: {kind: Role, name: balancer}, subjects: [{kind: ServiceAccount, name: balancer}]`,
      `Service edge ${wave(ok ? 1 : 0, FINALIZED)}`,
    ],
  ),
  variant(
    'a ConfigMap a wave after its Deployment',
    'install deadlock wait-cycle: Deployment/web',
    'ConfigMap/settings',
    'sync-wave: "0" on ConfigMap settings',
    (ok) => [deployment('web', wave(0), s.mountsConfig('settings')), `ConfigMap settings ${wave(ok ? 0 : 1)}`],
  ),
  variant(
    'a PriorityClass a wave after its pods',
    'install deadlock wait-cycle: StatefulSet/db',
    'PriorityClass/high',
    'sync-wave',
    (ok) => [
      s.statefulSet('db', wave(1), 'priorityClassName: high'),
      `PriorityClass.scheduling.k8s.io /high ${wave(ok ? -1 : 5)}`,
    ],
  ),
  variant(
    'an autoscaler a wave before its target',
    'install deadlock wait-cycle: HorizontalPodAutoscaler/web',
    'Deployment/web',
    'sync-wave',
    (ok) => [
      `HorizontalPodAutoscaler.autoscaling/v2 web ${wave(ok ? 2 : 0)} spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`,
      deployment('web', wave(1)),
    ],
  ),
  variant(
    'a claim a wave before its class',
    'install deadlock wait-cycle: PersistentVolumeClaim/data',
    'StorageClass/fast',
    'sync-wave',
    (ok) => [
      `PersistentVolumeClaim data spec: {storageClassName: fast}`,
      `StorageClass.storage.k8s.io /fast ${wave(ok ? -1 : 1)}`,
    ],
  ),
  variant(
    'a late-binding claim that only a PostSync hook mounts',
    'install deadlock wait-cycle: PersistentVolumeClaim/dump',
    'Job/seed',
    'Checked',
    (ok) => [
      `StorageClass.storage.k8s.io /local volumeBindingMode: WaitForFirstConsumer`,
      `PersistentVolumeClaim dump spec: {storageClassName: local}`,
      job('seed', hook(ok ? 'Sync' : 'PostSync', 0, 'HookSucceeded'), s.mountsClaim('dump')),
    ],
  ),
  variant(
    'a late-binding claim that only a CronJob mounts',
    'install deadlock never-ready: PersistentVolumeClaim/backup',
    'CronJob/backup',
    'sync-wave',
    (ok) => [
      `StorageClass.storage.k8s.io /local volumeBindingMode: ${ok ? 'Immediate' : 'WaitForFirstConsumer'}`,
      `PersistentVolumeClaim backup spec: {storageClassName: local}`,
      s.cronJob('backup', wave(1), s.mountsClaim('backup')),
    ],
  ),
  variant(
    'a PreSync hook that reads a SealedSecret',
    'install deadlock wait-cycle: Job/migrate',
    'SealedSecret/login',
    'Checked',
    (ok) => [
      job('migrate', hook('PreSync'), s.mountsSecret('login')),
      `SealedSecret.bitnami.com/v1alpha1 login ${hook(ok && 'PreSync', -1)} spec: {}`,
    ],
  ),
  variant(
    'a PreSync hook that reads the Secret of a database',
    'install deadlock wait-cycle: Job/migrate',
    'Cluster/db',
    'Checked',
    (ok) => [
      job('migrate', hook(ok ? 'Sync' : 'PreSync', 1), s.mountsSecret('db-app')),
      `Cluster.postgresql.cnpg.io db spec: {instances: 1}`,
    ],
  ),
  variant(
    "a chart's pre-install hook, which Argo CD runs as PreSync",
    'install deadlock wait-cycle: Job/keys',
    'Secret/registry',
    'Checked',
    (ok) => [
      job('keys', s.helmHook('pre-install'), 'imagePullSecrets: [{name: registry}]'),
      `Secret registry ${s.helmHook(ok && 'pre-install', -1)}`,
    ],
  ),
  variant(
    'a Certificate a wave before its Issuer',
    'install deadlock wait-cycle: Certificate/tls',
    'ClusterIssuer/ca',
    'sync-wave',
    (ok) => [
      `Certificate.cert-manager.io tls spec: {secretName: tls, issuerRef: {kind: ClusterIssuer, name: ca}}`,
      `ClusterIssuer.cert-manager.io /ca ${wave(ok ? -1 : 1)} spec: {selfSigned: {}}`,
    ],
  ),
  variant(
    'a topic a wave before its Kafka',
    'install deadlock wait-cycle: KafkaTopic/orders',
    'Kafka/main',
    'sync-wave',
    (ok) => [
      `KafkaTopic.kafka.strimzi.io/v1beta2 orders ${wave(ok ? 2 : 0, 'labels: {strimzi.io/cluster: main}')}`,
      `Kafka.kafka.strimzi.io/v1beta2 main ${wave(1)} spec: {}`,
    ],
  ),
  variant(
    'a Kafka beside the Subscription that brings its kind',
    'install deadlock unknown-kind: Kafka/main',
    'Subscription/strimzi',
    'SkipDryRunOnMissingResource',
    (ok) => [
      `Subscription.operators.coreos.com/v1alpha1 strimzi spec: {name: strimzi-kafka-operator}`,
      `Kafka.kafka.strimzi.io/v1beta2 main ${annotated({ [s.WAVE]: 1, ...(ok && SKIP) })} spec: {}`,
    ],
  ),
  variant(
    'a constraint beside its template',
    'install deadlock unknown-kind: RequiredLabels/owner',
    'ConstraintTemplate/requiredlabels',
    'SkipDryRunOnMissingResource',
    (ok) => [
      `ConstraintTemplate.templates.gatekeeper.sh /requiredlabels spec: {crd: {spec: {names: {kind: RequiredLabels}}}}`,
      `RequiredLabels.constraints.gatekeeper.sh/v1beta1 /owner ${annotated({ [s.WAVE]: 1, ...(ok && SKIP) })}`,
      `AllowedRepos.constraints.gatekeeper.sh/v1beta1 /of-a-template-elsewhere ${wave(1)}`,
    ],
  ),
  variant(
    'a composite beside its definition',
    'install deadlock unknown-kind: XNetwork/main',
    'CompositeResourceDefinition/xnetworks',
    'SkipDryRunOnMissingResource',
    (ok) => [
      `CompositeResourceDefinition.apiextensions.crossplane.io /xnetworks spec: {group: example.com, names: {kind: XNetwork}}`,
      `XNetwork.example.com /main ${annotated({ [s.WAVE]: 1, ...(ok && SKIP) })}`,
      `XNetwork.other.example.com /elsewhere ${wave(1)}`,
    ],
  ),
  variant(
    'a Subscription a wave before its OperatorGroup',
    'install deadlock wait-cycle: Subscription/keda',
    'OperatorGroup/own',
    'sync-wave',
    (ok) => [
      s.argoConfig('operators.coreos.com_Subscription'),
      `Subscription.operators.coreos.com/v1alpha1 keda spec: {name: keda}`,
      `OperatorGroup.operators.coreos.com own ${wave(ok ? -1 : 1)}`,
    ],
  ),
  variant(
    'an init container that waits for a PostSync Job',
    'install deadlock wait-cycle: Deployment/web',
    'Job/migrate',
    'Checked',
    (ok) => [
      deployment(
        'web',
        '',
        'initContainers: [{name: w, command: [kubectl, wait, --for=condition=complete, job/migrate]}], containers: []',
      ),
      job('migrate', hook(ok ? 'Sync' : 'PostSync')),
    ],
  ),
  variant(
    'a webhook on pods, a wave before its own backend',
    'install deadlock webhook-unavailable: Deployment/policy',
    'ValidatingWebhookConfiguration/policy',
    'sync-wave',
    (ok) => [
      s.webhook('policy', 'operations: [CREATE], apiGroups: [""], resources: [pods]', wave(ok ? 2 : 0)),
      s.service('policy', wave(1)),
      deployment('policy', wave(1)),
      `ConfigMap last ${wave(3)}`,
    ],
  ),
  variant(
    'a ScaledObject in the wave of KEDA',
    'teardown race finalizer-stranded: ScaledObject/web',
    'Deployment/keda',
    'sync-wave: "1" on ScaledObject web',
    (ok) => [
      s.operator('keda', 'keda.sh'),
      `ScaledObject.keda.sh/v1alpha1 web ${wave(ok ? 1 : 0)} spec: {scaleTargetRef: {name: elsewhere}}`,
    ],
  ),
  variant(
    "an operator's RBAC in a later wave than its resource",
    'teardown deadlock finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'sync-wave',
    (ok) => [
      s.rights('widgets', 'example.com').slice(0, 1),
      s.rights('widgets', 'example.com', wave(ok ? 0 : 2)).slice(1),
      deployment('widgets', '', 'serviceAccountName: widgets'),
      `Widget.example.com one ${wave(1, FINALIZED)}`,
    ],
  ),
  variant(
    'a topic in the wave of its Kafka',
    'teardown race finalizer-stranded: KafkaTopic/orders',
    'Kafka/main',
    'sync-wave',
    (ok) => [
      `Kafka.kafka.strimzi.io/v1beta2 main spec: {entityOperator: {topicOperator: {}}}`,
      `KafkaTopic.kafka.strimzi.io/v1beta2 orders ${wave(ok ? 1 : 0, 'labels: {strimzi.io/cluster: main}')}`,
    ],
  ),
  variant(
    'a claim that a left-over hook has mounted',
    'teardown deadlock wait-cycle: PersistentVolumeClaim/data',
    'Job/fill',
    'Checked',
    (ok) => [
      `PersistentVolumeClaim data`,
      job('fill', hook('PostSync', -1, ok && 'HookSucceeded'), s.mountsClaim('data')),
    ],
  ),
  variant(
    'a PostDelete hook under an ordinary account',
    'teardown deadlock deleted-too-early: Job/sweep',
    'ServiceAccount/sweeper',
    'Checked',
    (ok) => [
      `ServiceAccount sweeper ${hook(ok && 'PostDelete')}`,
      job('sweep', hook('PostDelete'), 'serviceAccountName: sweeper'),
    ],
  ),
  variant(
    'a PreDelete hook whose Secret was a PreSync hook',
    'teardown deadlock never-applied: Job/drain',
    'Secret/token',
    'add PreDelete to argocd.argoproj.io/hook on Secret token',
    (ok) => [
      `Secret token ${hook('PreSync', 0, !ok && 'HookSucceeded')}`,
      job('drain', hook('PreDelete'), s.mountsSecret('token')),
    ],
  ),
  variant(
    'an operator and its resource in sibling Applications',
    'teardown race finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'on Application',
    (ok) => ({
      'root.yaml': [s.application('operator'), s.application('widgets', ok ? 1 : 0)],
      'operator/all.yaml': [s.crd('Widget', 'example.com'), s.operator('widgets', 'example.com')],
      'widgets/all.yaml': [`Widget.example.com one ${annotated({}, FINALIZED)}`],
    }),
  ),
  variant(
    "a chart's Application that cascades beside a node class",
    'teardown race finalizer-stranded: EC2NodeClass/default',
    'Application/karpenter',
    'on Application',
    (ok) => ({
      'root.yaml': [
        s.application('karpenter', 0, { source: 'chart: karpenter', metadata: ok ? '' : s.CASCADES }),
        s.application('nodes'),
      ],
      'nodes/all.yaml': [`EC2NodeClass.karpenter.k8s.aws /default`],
    }),
  ),
  variant(
    'a Secret in an Application of a later wave',
    'install deadlock wait-cycle: Deployment/web',
    'Secret/login',
    'on Application',
    (ok) => ({
      'root.yaml': [
        s.argoConfig('argoproj.io_Application'),
        s.application('web', 1),
        s.application('secrets', ok ? 0 : 2),
      ],
      'web/all.yaml': [deployment('web', '', s.mountsSecret('login'))],
      'secrets/all.yaml': [`Secret login`],
    }),
  ),
  variant(
    'an Application with no retries beside the one with its CRD',
    'install race unknown-kind: Widget/one',
    'CustomResourceDefinition/widgets.example.com',
    'on Application',
    (ok) => ({
      'root.yaml': [
        s.argoConfig('argoproj.io_Application'),
        s.application('kinds'),
        s.application('widgets', 0, { policy: `automated: {}, retry: {limit: ${ok ? 5 : 0}}` }),
      ],
      'kinds/all.yaml': [s.crd('Widget', 'example.com')],
      'widgets/all.yaml': [`Widget.example.com one`],
    }),
  ),
];
