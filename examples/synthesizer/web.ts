import { run } from 'tideway/synthesizer';

interface Inputs {
  settings: { data?: { image?: string; replicas?: string; exposed?: string } };
}

await run<Inputs>(({ settings }, { composition: { name }, warn }) => {
  const { image, replicas = '1', exposed } = settings.data ?? {};
  if (!image) throw new Error('the settings name no image');
  if (replicas === '0') warn('there are no replicas, so nothing is served');
  const labels = { app: name };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: {
      replicas: Number(replicas),
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'web', image }] } },
    },
  };
  const service = {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name, annotations: { 'eno.azure.io/readiness': "self.spec.clusterIP != ''" } },
    spec: { selector: labels, ports: [{ port: 80 }] },
  };
  return exposed === 'true' ? [deployment, service] : [deployment];
});
