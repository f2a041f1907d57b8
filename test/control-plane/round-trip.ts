// Applies any manifests to a fresh control plane, whose pods all become ready, and deletes them again.
// Run: npx tsx test/control-plane/round-trip.ts -f PATH [more flags of apply]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { bundle } from '../../scripts/bundle.js';
import { connect } from '../../src/cluster/kube/connect.ts';
import { startControlPlane } from './control-plane.ts';
import { runPods } from './kubelet.ts';

await bundle('.tools/round-trip');
const plane = await startControlPlane();
const { cluster } = await connect(plane);
const kubelet = await runPods(cluster, undefined);
try {
  for (const args of [
    ['apply', 'trial', ...process.argv.slice(2)],
    ['delete', 'trial', '--yes'],
  ]) {
    const env = { ...process.env, KUBECONFIG: plane.kubeconfig };
    const child = spawn(process.execPath, ['.tools/round-trip/tideway.cjs', ...args], { env, stdio: 'inherit' });
    process.exitCode ||= (await once(child, 'exit'))[0];
  }
} finally {
  kubelet.stop();
  cluster.close();
  await plane.stop();
}
