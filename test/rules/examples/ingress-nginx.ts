import { makes, release, withValue } from '../example.ts';

const nginx = 'IngressClass.networking.k8s.io/nginx';

export default [
  makes(release('ingress-nginx'), nginx, 'owned'),
  withValue('ingress-nginx', 'controller.ingressClassResource.name=inner').map((installer) =>
    makes(installer, nginx, 'not made'),
  ),
];
