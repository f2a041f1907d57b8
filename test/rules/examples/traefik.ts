import { chartUnless, makes, status } from '../example.ts';

const traefik = (fields: string) =>
  `HelmRelease.helm.toolkit.fluxcd.io traefik spec: {chart: {spec: {chart: traefik}}, ${fields}}`;

export default [
  chartUnless('traefik', 'skip', 'Middleware.traefik.io', 'operator'),
  makes(traefik(''), 'IngressClass.networking.k8s.io/traefik', 'owned'),
  makes(traefik('releaseName: edge'), 'IngressClass.networking.k8s.io/traefik', 'not made'),
  status('IngressRoute.traefik.io web', 'ready'),
];
