import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/cluster/kube/connect.ts';
import { conditionOf } from '../../src/kube/conditions.ts';
import type { ControlPlaneDetails } from '../control-plane/control-plane.ts';
import { findProgram } from '../control-plane/programs.ts';
import { startScheduler } from '../control-plane/scheduler.ts';
import { Workspace } from '../control-plane/workspace.ts';
import { BUSYBOX, loadBusybox } from './images.ts';

export const NODE = 'node';
const SOCKET = '/run/containerd/containerd.sock';
const NETWORKS = '/run/cni-networks';

/** containerd, a kubelet and the scheduler. Only for use under isolated.sh, where /run and /var/lib are our own. */
export async function startNode(plane: ControlPlaneDetails, address: string): Promise<() => Promise<void>> {
  const workspace = new Workspace();
  const script = (name: string, command: string): string => {
    const path = workspace.write(name, `#!/bin/sh\nexport PATH='${process.env.PATH}'\nexec ${command} "$@"\n`);
    chmodSync(path, 0o700);
    return path;
  };
  const waitFor = async (program: string, isUp: () => unknown): Promise<void> => {
    for (const deadline = Date.now() + 120_000; !(await isUp()); await sleep(100)) {
      if (workspace.failure) throw new Error(workspace.failure);
      if (Date.now() > deadline) throw new Error(`${program} did not become ready:\n${workspace.endOfLog(program)}`);
    }
  };

  mkdirSync(NETWORKS);
  writeFileSync(`${NETWORKS}/pods.conflist`, JSON.stringify(POD_NETWORK));
  const config = workspace.write('containerd.toml', containerdConfig(script('rootless-runc', 'runc --rootless=true')));
  workspace.start(script('containerd', 'containerd'), { config });
  await waitFor('containerd', () => existsSync(SOCKET));
  loadBusybox();

  startScheduler(workspace, plane);
  workspace.start(script('kubelet', findProgram('kubelet')), {
    config: workspace.write('kubelet.json', { ...KUBELET, address }),
    kubeconfig: plane.kubeconfig,
    'node-ip': address,
    'hostname-override': NODE,
  });
  const { cluster } = await connect({ kubeconfig: plane.kubeconfig });
  const type = (await cluster.resolve({ group: '', kind: 'Node' }))!;
  await waitFor('kubelet', async () => {
    const node = await cluster.get({ type, namespace: '', name: NODE });
    return node && conditionOf(node, 'Ready')?.isTrue;
  }).finally(() => cluster.close());
  return () => workspace.remove();
}

const POD_NETWORK = {
  cniVersion: '1.0.0',
  name: 'pods',
  plugins: [
    {
      type: 'bridge',
      bridge: 'pods0',
      isDefaultGateway: true,
      ipam: { type: 'host-local', ranges: [[{ subnet: '198.51.100.0/24' }]] },
    },
  ],
};

function containerdConfig(runc: string): string {
  return `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${BUSYBOX}"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  cni = { bin_dir = "/usr/lib/cni", conf_dir = "${NETWORKS}" }
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options = { BinaryName = "${runc}" }
`;
}

const KUBELET = {
  apiVersion: 'kubelet.config.k8s.io/v1beta1',
  kind: 'KubeletConfiguration',
  containerRuntimeEndpoint: `unix://${SOCKET}`,
  featureGates: { KubeletInUserNamespace: true },
  // Nothing outside the network namespace can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: 'AlwaysAllow' },
  cgroupsPerQOS: false,
  enforceNodeAllocatable: [],
  failSwapOn: false,
  makeIPTablesUtilChains: false,
  localStorageCapacityIsolation: false,
  resolvConf: '',
  volumePluginDir: '/run/volume-plugins',
};
