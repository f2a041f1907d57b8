import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { get } from 'node:https';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { servingCertificate } from './certificates.ts';
import { findProgram } from './programs.ts';
import { Workspace } from './workspace.ts';

export { findProgram };

export interface ControlPlaneDetails {
  /** The path of a kubeconfig for the user `admin`, who may do anything. */
  kubeconfig: string;
  server: string;
  token: string;
  /** PEM. */
  ca: string;
  /** Where the API server sends calls to Services. They fail at once unless `startEgressProxy` listens there. */
  egressSocket: string;
  /** Written only with `audit`; see `readAuditLog`. */
  auditLog: string;
}

export interface ControlPlane extends ControlPlaneDetails {
  /** Kills it, and resolves when it is ready again. */
  restartApiServer(): Promise<void>;
  stop(): Promise<void>;
}

interface ControlPlaneOptions {
  audit?: boolean;
  /** For a cluster with a real node, in a network namespace that has no route out: the address of both. */
  nodeAddress?: string;
}

const START_TIMEOUT = 180_000;

/** etcd, kube-apiserver and kube-controller-manager on loopback. With no kubelet, tests write pod status. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  for (let attempt = 1; ; attempt++) {
    const workspace = new Workspace();
    try {
      const plane = await startIn(workspace, options);
      const restartApiServer = () =>
        workspace.restart('kube-apiserver').then(() => waitFor(workspace, plane, '/readyz', 'kube-apiserver'));
      return { ...plane, restartApiServer, stop: () => workspace.remove() };
    } catch (error) {
      await workspace.remove();
      // Someone else can take a free port between our finding it and its use.
      if (attempt === 3 || !String(error).includes('address already in use')) throw error;
    }
  }
}

async function startIn(
  workspace: Workspace,
  { audit, nodeAddress }: ControlPlaneOptions,
): Promise<ControlPlaneDetails> {
  const host = nodeAddress ?? '127.0.0.1';
  const etcd = findProgram('etcd');
  const apiServer = findProgram('kube-apiserver');
  const controllerManager = findProgram('kube-controller-manager');
  const { cert, key, caBundle } = await servingCertificate(host, 'localhost');
  const [clientPort, peerPort, apiPort] = await freePorts(3);
  const [clientUrl, peerUrl] = [`http://127.0.0.1:${clientPort}`, `http://127.0.0.1:${peerPort}`];
  const server = `https://${host}:${apiPort}`;
  const [token, controllerToken] = [randomUUID(), randomUUID()];
  const plane = {
    kubeconfig: workspace.write('kubeconfig', kubeconfigFor(server, caBundle, token)),
    server,
    token,
    ca: cert,
    egressSocket: join(workspace.folder, 'egress.sock'),
    auditLog: join(workspace.folder, 'audit.log'),
  };
  const certFile = workspace.write('serving.crt', cert);
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const accountKey = workspace.write('accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }) as string);
  const tokens = `${token},admin,1,system:masters\n${controllerToken},controller-manager,2,system:masters\n`;

  workspace.start(etcd, {
    'data-dir': join(workspace.folder, 'etcd'),
    'listen-client-urls': clientUrl,
    'advertise-client-urls': clientUrl,
    'listen-peer-urls': peerUrl,
    'initial-advertise-peer-urls': peerUrl,
    'initial-cluster': `default=${peerUrl}`,
    'unsafe-no-fsync': true,
  });
  workspace.start(apiServer, {
    'etcd-servers': clientUrl,
    'bind-address': host,
    'advertise-address': host,
    'secure-port': apiPort,
    'endpoint-reconciler-type': 'none',
    'tls-cert-file': certFile,
    'tls-private-key-file': workspace.write('serving.key', key),
    'token-auth-file': workspace.write('tokens.csv', tokens),
    'authorization-mode': 'RBAC',
    'allow-privileged': true,
    'service-account-key-file': accountKey,
    'service-account-signing-key-file': accountKey,
    'service-account-issuer': server,
    'service-cluster-ip-range': '10.96.0.0/16',
    ...(nodeAddress
      ? { 'kubelet-preferred-address-types': 'InternalIP' }
      : { 'egress-selector-config-file': workspace.write('egress.json', egressThrough(plane.egressSocket)) }),
    ...(audit && {
      'audit-policy-file': workspace.write('audit-policy.json', AUDIT_POLICY),
      'audit-log-path': plane.auditLog,
      'audit-log-maxsize': 2000,
    }),
  });
  await waitFor(workspace, plane, '/readyz', 'kube-apiserver');

  workspace.start(controllerManager, {
    kubeconfig: workspace.write('controller-kubeconfig', kubeconfigFor(server, caBundle, controllerToken)),
    'leader-elect': false,
    'secure-port': 0,
    'service-account-private-key-file': accountKey,
    'root-ca-file': certFile,
    'kube-api-qps': 1000,
    'kube-api-burst': 2000,
    // By default it makes a folder under /usr/libexec.
    'flex-volume-plugin-dir': join(workspace.folder, 'volume-plugins'),
  });
  await waitFor(workspace, plane, '/api/v1/namespaces/default/serviceaccounts/default', 'kube-controller-manager');
  return plane;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Metadata', verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] }],
};

/** Keeps the API server from dialling the private address of a webhook's or an APIService's Service. */
function egressThrough(socket: string): object {
  const connection = { proxyProtocol: 'HTTPConnect', transport: { uds: { udsName: socket } } };
  return {
    apiVersion: 'apiserver.k8s.io/v1beta1',
    kind: 'EgressSelectorConfiguration',
    egressSelections: [{ name: 'cluster', connection }],
  };
}

function kubeconfigFor(server: string, caBundle: string, token: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'test',
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    clusters: [{ name: 'test', cluster: { server, 'certificate-authority-data': caBundle } }],
    users: [{ name: 'test', user: { token } }],
  };
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

async function waitFor(workspace: Workspace, plane: ControlPlaneDetails, path: string, program: string): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT;
  while (!(await answers(plane, path))) {
    if (workspace.failure) throw new Error(workspace.failure);
    if (Date.now() > deadline) throw new Error(`${program} did not become ready:\n${workspace.endOfLog(program)}`);
    await sleep(100);
  }
}

function answers({ server, ca, token }: ControlPlaneDetails, path: string): Promise<boolean> {
  const options = {
    ca,
    agent: false,
    headers: { authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(5000),
  };
  return new Promise((resolve) => {
    get(server + path, options, (response) => resolve(response.resume().statusCode === 200)).on('error', () =>
      resolve(false),
    );
  });
}
