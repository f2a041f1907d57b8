// What containers need over the network. Each fault has a look-alike that must stay quiet.
import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import { findingLines } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import * as s from './sketches.ts';

const { deployment, helmHook, job, runs, statefulSet, wave } = s;

type Row = [title: string, sketches: s.Sketches, ...expected: string[]];

/** With `«a|b»` it is an update, where `a` is in the old revision and `b` in the new. */
async function findingsOf(as: DeployerName, sketches: s.Sketches, phase: 'install' | 'teardown' = 'install') {
  const text = JSON.stringify(sketches);
  const side = (which: string) =>
    s.load(
      JSON.parse(text.replace(/«(.*?)\|(.*?)»/g, which), (_, value) => value || false),
      as,
    );
  const before = text.includes('«') ? (await side('$1')).root : undefined;
  const { root, options } = await side('$2');
  return checkTree(root, { ...options, before, phases: [before ? 'update' : phase] }).findings;
}

function table(as: DeployerName, rows: Row[], phase?: 'teardown') {
  it.each(rows.map(([title, sketches, ...expected]) => ({ title, sketches, expected })))('$title', async (row) => {
    const findings = await findingsOf(as, row.sketches, phase);
    expect(findings.map((one) => s.briefOf(one).replace(/^\w+ /, ''))).toEqual(row.expected);
  });
}

const PRE = helmHook('pre-install,pre-upgrade');
const STUCK = 'deadlock wait-cycle: Job/setup';
const GUESSED = 'unproven wait-cycle: Job/setup';
const service = (metadata = '', more = '') =>
  `Service db ${metadata} spec: {selector: {app: db}, ports: [{port: 5432}], ${more}}`;
const DB = [service(), statefulSet('db', '', '', 'serviceName: db')];
const POLL = 'until nc -z db 5432; do sleep 1; done';
const container = (fields: string) => `containers: [{name: c, ${fields}}]`;
const script = (text: string, more = '') => container(`command: [sh, -c, ${JSON.stringify(text)}], ${more}`);
const hook = (spec: string) => [DB, job('setup', PRE, spec)];
const init = (spec: string) => `${spec.replace('containers', 'initContainers')}, containers: [{name: main}]`;

describe('a hook that comes before a Service', () => {
  const waits = [
    'nc -zw 2 db.app 5432',
    'nslookup db.$(cat /var/run/secrets/kubernetes.io/serviceaccount/namespace).svc.cluster.local',
    'getent hosts db-0.db',
    '[ -n "$(dig +short db.app.svc.cluster.local.)" ]',
    'echo > /dev/tcp/db/5432',
    'curl -sf -o /dev/null http://user:pw@db.app.svc:5432/health',
    `[ "$(curl -s -w '%{http_code}' db:5432)" = 200 ]`,
    'wget -qO- db-0.db.app.svc.cluster.local:5432',
    'pg_isready -h $DB_SERVICE_HOST',
    'PGHOST=db psql -c "select 1"',
    'psql "host=db user=me"',
    'mysqladmin ping -hdb -pother',
    'redis-cli -h db ping | grep PONG',
    `python -c "import socket; socket.create_connection(('db', 5432))"`,
    'kubectl get endpoints db',
    'kubectl get pods -l app=db | grep Running',
  ];
  const others = [
    'nc -z db.other 5432',
    'nc -z db.example.com 5432',
    'nc -z db.app.svc.clusterset.local 5432',
    'nc -z web-0.db 5432',
    'nc -zu db 5432',
    'nc -z $SOMEWHERE 5432',
    'dig db.app.svc.cluster.local',
    'curl -o db -d http://db:5432 https://example.com',
    'curl -x proxy:3128 http://db:5432',
    'psql -h elsewhere -U db db',
    'airflow db check',
    'pull db:7',
    'kubectl get pods -l app=db',
  ];
  const until = (test: string) => hook(runs(`until ${test}; do sleep 1; done`));
  const env = (entries: string, more = '') => container(`env: [${entries}], ${more}`);
  const early = (line: string) => line.replace(/^\S+ \S+/, `$& ${helmHook('pre-install', -1)}`);
  const mounted = (command: string, text: string) => [
    hook(`${container(`command: [${command}], volumeMounts: [{name: v, mountPath: /s}]`)}, ${s.mountsConfig('s')}`),
    early(`ConfigMap s data: {run.sh: ${JSON.stringify(text)}}`),
  ];
  const image = (name: string, args: string, more = '') =>
    hook(container(`image: "${name}", args: [${args}], ${more}`));

  table('helm', [
    ...waits.map((test): Row => [`waits: ${test}`, until(test), STUCK]),
    ...others.map((test): Row => [`does not wait for it: ${test}`, until(test)]),
    ['is fine after it', [DB, job('setup', helmHook('post-install'), runs(POLL))]],
    ["retries with Bitnami's function", hook(runs('. /lib.sh; up() { nc db 5432; }; retry_while up || exit 1')), STUCK],
    ['gets what it has applied', hook(runs('kubectl apply -f /db.yaml && kubectl get service db'))],
    ['may ignore a failure', hook(runs('curl db:5432 || true'))],
    [
      'may go on to something that needs it',
      hook(runs('for i in 1 2; do nc db 5432 && break; done; migrate')),
      GUESSED,
    ],
    ['does not use its DNS', hook(`dnsPolicy: Default, ${runs(POLL)}`)],
    ['names it in a variable', hook(env('{name: DB_HOST, value: db}')), GUESSED],
    ['or in an argument', hook(container('args: ["--url=jdbc:postgresql://db:5432/x"]')), GUESSED],
    ['not as the name of a database', hook(env('{name: DB_NAME, value: db}, {name: NO_PROXY, value: db.app}'))],
    ['nor where the script cannot use it', hook(script('echo hello', 'env: [{name: DB_HOST, value: db}]'))],
    ['has the kubelet expand it', hook(env('{name: H, value: db}', 'command: [nc, $(H), "5432"]')), STUCK],
    [
      'takes it from a ConfigMap',
      [
        hook(script('nc $X_H 5432', 'envFrom: [{prefix: X_, configMapRef: {name: c}}]')),
        early('ConfigMap c data: {H: db}'),
      ],
      STUCK,
    ],
    [
      'takes no default where an unread source may set it',
      hook(script('nc ${H:-db} 1', 'envFrom: [{secretRef: {name: x}}]')),
    ],
    ['runs a mounted script', mounted('/s/run.sh, db', '#!/bin/sh -e\nnc $1 5432\necho up'), STUCK],
    ['gives one to a shell', mounted('bash, /s/run.sh', POLL), STUCK],
    ['only mounts one', mounted('/s/other.sh', POLL)],
    ['runs wait4x', image('wait4x/wait4x:3', 'tcp, "db:5432"'), STUCK],
    ['not inverted', image('wait4x/wait4x:3', 'tcp, "db:5432", -v')],
    ['runs dockerize', image('jwilder/dockerize', '-wait, "tcp://db:5432", -timeout, 1m'), STUCK],
    ['runs wait-for-it', hook(runs('./wait-for-it.sh db:5432 --strict -- migrate')), STUCK],
    ['which goes on unless it is strict', hook(runs('./wait-for-it.sh db:5432 -- migrate')), GUESSED],
    ['runs k8s-wait-for', image('groundnuty/k8s-wait-for:v2.0', 'service, db'), STUCK],
    ['not for another namespace', image('groundnuty/k8s-wait-for:v2.0', 'pod, -lapp=db, -n, other')],
    [
      'runs kubernetes-entrypoint',
      image('airshipit/kubernetes-entrypoint', '', 'env: [{name: DEPENDENCY_SERVICE, value: "app:db"}]'),
      STUCK,
    ],
    ['finds the old one in an upgrade', [DB, `«|${job('setup', PRE, runs(POLL))}»`]],
    ['but not a new port', [`Service db spec: {ports: [{port: «1|5432»}]}`, job('setup', PRE, runs(POLL))], STUCK],
  ]);

  it('prints nothing of a Secret that has the address', async () => {
    const spec = script('psql "$URL"', 'env: [{name: URL, valueFrom: {secretKeyRef: {name: login, key: url}}}]');
    const url = Buffer.from('postgres://owner:hunter2@db.app.svc:5432/ledger').toString('base64');
    const [finding] = await findingsOf('helm', [hook(spec), early(`Secret login data: {url: "${url}"}`)]);
    const text = findingLines({ ...finding!, fails: true }, { colours: coloursFor({}, {}), width: 200 }).join('\n');
    expect(text).toContain('cannot succeed until Service db answers');
    expect(text).not.toMatch(/hunter2|owner|ledger|app\.svc/);
  });
});

describe('what a name needs behind it', () => {
  const late = (more: string, test: string) => [
    service(wave(0), more),
    deployment('web', wave(0), init(runs(`until ${test}; do sleep 1; done`))),
    statefulSet('db', wave(1)),
  ];
  const mutual = (more: string, test: string) => [
    service('', more),
    s.service('web'),
    deployment('web', '', init(runs(test))),
    statefulSet('db', '', init(runs('nc web 80'))),
    `ConfigMap last ${wave(1)}`,
  ];
  const names = (host: string) => container(`env: [{name: PEER_URL, value: "http://${host}:5432"}]`);
  const WEB = 'deadlock wait-cycle: Deployment/web';
  const HEADLESS = 'clusterIP: None';

  table('argocd', [
    ['a connection needs a backend', late('', 'nc db 5432'), WEB],
    ['and so does a loop over its addresses', late('', 'kubectl get ep db -o jsonpath={..addresses} | grep ip'), WEB],
    ['not one over the Service', late('', 'kubectl get service db')],
    [
      'a guess is reported once',
      [service(wave(1)), job('setup', wave(0), names('db')), deployment('web', wave(2))],
      GUESSED,
    ],
    ['a look-up does not', late('', 'nslookup db')],
    ['unless the Service is headless', late(HEADLESS, 'nslookup db'), WEB],
    ['two init containers wait for each other', mutual(HEADLESS, 'nslookup db'), WEB],
    ['not if addresses are published early', mutual(`${HEADLESS}, publishNotReadyAddresses: true`, 'nslookup db')],
    [
      'a main container is a guess',
      [service(wave(1)), deployment('web', wave(0), runs(POLL))],
      'unproven wait-cycle: Deployment/web',
    ],
    [
      'workloads may name each other',
      [
        service(),
        s.service('web'),
        deployment('web', '', init(names('db'))),
        statefulSet('db', '', init(names('web'))),
        `ConfigMap last ${wave(1)}`,
      ],
    ],
  ]);
  table(
    'helm',
    [
      [
        'a post-delete hook comes too late',
        [DB, job('setup', helmHook('post-delete'), runs(POLL))],
        'deadlock deleted-too-early: Job/setup',
      ],
      ['a pre-delete hook does not', [DB, job('setup', helmHook('pre-delete'), runs(POLL))]],
    ],
    'teardown',
  );
});

describe('an init container whose Service is deployed later', () => {
  const web = (metadata = '') => deployment('web', metadata, init(runs(POLL)));
  const WEB = 'deadlock wait-cycle: Deployment/web';
  const fleet = (first: string, second: string) => ({
    'root.yaml': [
      s.kustomization(first, 'wait: true, targetNamespace: app'),
      s.kustomization(second, `targetNamespace: app, ${s.dependsOn(first)}`),
    ],
    'web/all.yaml': [web()],
    'db/all.yaml': DB,
  });
  const group = s.annotated({ 'kapp.k14s.io/change-group': 'web' });
  const rule = (order: string) => s.annotated({ 'kapp.k14s.io/change-rule': `upsert ${order} upserting web` });

  table('flux', [
    ['by dependsOn', fleet('web', 'db'), WEB],
    ['not the other way round', fleet('db', 'web')],
  ]);
  table('kapp', [
    ['by a change rule', [web(group), service(), statefulSet('db', rule('after'))], WEB],
    ['not the opposite rule', [web(group), service(), statefulSet('db', rule('before'))]],
  ]);
  table('helm', [
    [
      'or is renamed under it',
      [web(), service().replace('db', 'db«|2»'), DB[1]!],
      'race pruned-while-needed: Deployment/web',
    ],
    ['not if only its backend is', [web(), service(), DB[1]!.replace('db', 'db«|2»')]],
  ]);
});

describe('what a Job makes', () => {
  const POST = helmHook('post-install,post-upgrade');
  const web = deployment('web', '', s.mountsSecret('tls'));
  const certgen = (args: string) => container(`image: "ingress-nginx/kube-webhook-certgen:v1", args: [${args}]`);
  const CREATE = certgen('create, --secret-name, tls, --namespace=app');
  const PATCH = certgen('patch, --secret-name=tls, --webhook-name=web');
  const WEB = 'deadlock wait-cycle: Deployment/web';
  const awaiting = deployment('web', '', init(container('image: k8s-wait-for, args: [job-wr, setup]')));

  table('helm', [
    ['a certificate comes too late', [web, job('setup', POST, CREATE)], WEB],
    ['not one of another name', [web, job('setup', POST, certgen('create, --secret-name=other'))]],
    ['nor one that the last revision made', [web, job('setup«|-2»', POST, CREATE)]],
    ['a patch precedes its webhook', [s.webhook('web', ''), job('setup', PRE, PATCH)], STUCK],
    ['not after it', [s.webhook('web', ''), job('create', PRE, CREATE), job('setup', POST, PATCH)]],
    [
      'kubectl creates it too late',
      [
        web,
        job('setup', POST, runs('kubectl create secret generic tls --dry-run=client -o yaml | kubectl apply -f -')),
      ],
      WEB,
    ],
    ['not in a dry run alone', [web, job('setup', POST, runs('kubectl create secret generic tls --dry-run=client'))]],
    [
      'it may then wait for the user',
      [web, job('setup', '', runs('kubectl create secret tls tls && kubectl rollout status deploy/web'))],
    ],
    ['an awaited hook comes too late', [awaiting, job('setup', POST)], WEB],
    [
      'or is deleted',
      [awaiting, job('setup', helmHook('pre-install', 0, 'hook-succeeded'))],
      'deadlock deleted-too-early: Deployment/web',
    ],
    [
      'nor in an upgrade, if the install left it',
      [awaiting, job('setup', helmHook('pre-install')), '«|ConfigMap new»'],
    ],
    ['nor if each upgrade runs it again', [awaiting, job('setup', PRE), '«|ConfigMap new»']],
    ['not if it stays', [awaiting, job('setup', helmHook('pre-install'))]],
  ]);
});

describe('a NetworkPolicy', () => {
  const policy = (name: string, metadata: string, spec: string) =>
    `NetworkPolicy.networking.k8s.io ${name} ${metadata} spec: {${spec}}`;
  const deny = (type: string) => policy('deny', wave(-1), `podSelector: {}, policyTypes: [${type}]`);
  const from = (number: number, app = 'setup', port = 5432) =>
    policy(
      `from-${app}`,
      wave(number),
      `podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {matchLabels: {app: ${app}}}}], ports: [{port: ${port}}]}]`,
    );
  const to = (name: string, number: number, rule: string) =>
    policy(name, wave(number), `podSelector: {}, policyTypes: [Egress], egress: [{${rule}}]`);
  const DNS =
    'to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}], ports: [{port: 53}]';
  const PODS = 'to: [{podSelector: {}}]';
  const client = (text = POLL) => [DB, job('setup', s.hook('Sync', 1), runs(text))];
  const DENIED = 'deadlock traffic-denied: Job/setup';
  const MAYBE = 'unproven traffic-denied: Job/setup';

  table('argocd', [
    ['denies ingress until a later wave', [client(), deny('Ingress'), from(2)], DENIED],
    ['not with the allowance in the same wave', [client(), deny('Ingress'), from(1)]],
    ['nor if nothing denies before', [client(), from(2)]],
    ['nor for a look-up', [client('nslookup db'), deny('Ingress'), from(2)]],
    ['allows other pods only', [client(), from(0, 'web')], MAYBE],
    ['or another port', [client(), from(0, 'setup', 80)], MAYBE],
    ['unless a policy of the network plugin may', [client(), deny('Ingress'), 'CiliumNetworkPolicy.cilium.io all']],
    ['denies egress', [client(), deny('Egress'), to('dns', 0, DNS), to('pods', 2, PODS)], DENIED],
    ['denies DNS', [client(), deny('Egress'), to('dns', 2, DNS), to('pods', 0, PODS)], DENIED],
    ['allows both', [client(), deny('Egress'), to('dns', 0, DNS), to('pods', 0, PODS)]],
    [
      'denies the API server',
      [client('kubectl get nodes'), deny('Egress'), to('api', 2, 'ports: [{port: 6443}]')],
      DENIED,
    ],
    ['not to a hook that connects to nothing', [client('echo hello'), deny('Egress'), to('dns', 2, DNS)]],
  ]);

  const gains = policy(
    'db',
    '',
    'podSelector: {matchLabels: {app: db}}, ingress: [{from: [{podSelector: {matchLabels: {app: «web|setup»}}}]}]',
  );
  const upgrade = (events: string) => [DB, `«|${job('setup', helmHook(events), runs(POLL))}»`];
  table('helm', [
    ['is new beside one that denies', [upgrade('pre-upgrade'), deny('Ingress'), `«|${from(0)}»`], DENIED],
    ['not if both are new', [upgrade('pre-upgrade'), `«|${deny('Ingress')}»`, `«|${from(0)}»`]],
    ['gains its rule after the hook', [upgrade('pre-upgrade'), gains], DENIED],
    [
      'is pruned while the denial stays',
      [upgrade('post-upgrade'), deny('Ingress'), `«${from(0)}|»`],
      'deadlock pruned-while-needed: Job/setup',
    ],
    ['not with the denial', [upgrade('post-upgrade'), `«${deny('Ingress')}|»`, `«${from(0)}|»`]],
    ['nor if it is renamed', [upgrade('post-upgrade'), deny('Ingress'), from(0).replace('from-', '«old|new»-')]],
    ['or before it', [upgrade('post-upgrade'), gains]],
  ]);
  const leaving = [
    DB,
    job('setup', helmHook('pre-delete'), runs(POLL)),
    job('last', helmHook('post-delete'), runs('kubectl get nodes')),
  ];
  table(
    'helm',
    [['lets delete hooks through', [leaving, deny('Ingress, Egress'), from(0), to('all', 0, '')]]],
    'teardown',
  );
  table('tideway', [['is ordered by Tideway', [DB, job('setup', '', runs(POLL)), deny('Ingress'), from(-1)]]]);
});
