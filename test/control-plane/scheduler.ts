import type { ControlPlaneDetails } from './control-plane.ts';
import { findProgram } from './programs.ts';
import type { Workspace } from './workspace.ts';

/** The default scheduler, for a cluster that has nodes. Under another name, it leaves other tests' pods alone. */
export function startScheduler(
  workspace: Workspace,
  { kubeconfig }: ControlPlaneDetails,
  schedulerName = 'default-scheduler',
): void {
  const config = workspace.write('scheduler.json', {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    profiles: [{ schedulerName }],
    leaderElection: { leaderElect: false },
    clientConnection: { kubeconfig, qps: 1000, burst: 2000 },
  });
  workspace.start(findProgram('kube-scheduler'), { config, 'secure-port': 0 });
}
