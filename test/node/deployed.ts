import { plane } from '../control-plane/live.ts';
import { install, kubectl } from '../controller-runtime/install-controller.ts';
import { CONTROLLER_IMAGE, loadControllerImage } from './controller-image.ts';
import { BUSYBOX } from './images.ts';

export const admin = (args: string[], input?: string) => kubectl(plane.kubeconfig, args, input);

/** Runs the Deployment that `tideway manifests` prints on the node, and waits until both of its pods are ready. */
export async function deployController(flags: string[] = []): Promise<void> {
  const namespace = 'tideway-system';
  loadControllerImage();
  await admin(['apply', '-f', '-'], JSON.stringify(restrictedNamespace(namespace)));
  // With no kube-proxy, the `kubernetes` Service leads nowhere.
  const { hostname, port } = new URL(plane.server);
  const variables = Object.entries({ KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port });
  const images = [`--image=${CONTROLLER_IMAGE}`, `--wait-image=${BUSYBOX}`];
  const { name } = await install(plane.kubeconfig, namespace, [...images, ...flags], (container) => {
    container.env = [...(container.env ?? []), ...variables.map(([name, value]) => ({ name, value }))];
  });
  await admin(['-n', namespace, 'rollout', 'status', `deployment/${name}`, '--timeout=120s']);
}

function restrictedNamespace(name: string): object {
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  };
}
