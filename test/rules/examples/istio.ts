import { brings, chart, chartUnless, finalizer, passive, reports } from '../example.ts';

const route = 'VirtualService.networking.istio.io';

export default [
  chart('base', route, 'nothing'),
  brings(
    'HelmRelease.helm.toolkit.fluxcd.io crds spec: {chart: {spec: {chart: base, sourceRef: {name: istio}}}}',
    route,
    'kind',
  ),
  brings(
    'Application.argoproj.io crds spec: {source: {chart: base, repoURL: "https://istio.example.com"}}',
    route,
    'kind',
  ),
  chartUnless('istio-operator', 'skip', 'IstioOperator.install.istio.io', 'operator'),
  finalizer('IstioOperator.install.istio.io mesh', 'istio-finalizer.install.istio.io'),
  reports('IstioOperator.install.istio.io mesh', 'status: HEALTHY', 'status: ERROR'),
  passive(`${route} web`),
];
