import { competes, makes, release, withValue } from '../example.ts';

const nginx = 'IngressClass.networking.k8s.io/nginx';
const ingress = (name: string, annotation: string) =>
  `Ingress.networking.k8s.io ${name} metadata: {annotations: {${annotation}}}; spec: {rules: [{http: {paths: [{backend: {service: {name: web}}}]}}]}`;
const twins = (annotation: string, expected: boolean) =>
  competes(ingress('a', annotation), ingress('b', annotation), expected);

const inPublicClass = (controller: string, expected: boolean) => {
  const [one, other] = ['a', 'b'].map((name) =>
    ingress(name, '').replace('spec: {', 'spec: {ingressClassName: public, '),
  );
  return competes(one, other, expected, `IngressClass.networking.k8s.io /public spec: {controller: ${controller}}`);
};

export default [
  inPublicClass('k8s.io/ingress-nginx', true),
  inPublicClass('traefik.io/ingress-controller', false),
  twins('kubernetes.io/ingress.class: nginx', true),
  twins('nginx.ingress.kubernetes.io/ssl-redirect: "true"', true),
  twins('kubernetes.io/ingress.class: traefik, nginx.ingress.kubernetes.io/ssl-redirect: "true"', false),
  twins('nginx.ingress.kubernetes.io/canary: "false"', false),
  twins('', false),
  makes(release('ingress-nginx'), nginx, 'owned'),
  withValue('ingress-nginx', 'controller.ingressClassResource.name=inner').map((installer) =>
    makes(installer, nginx, 'not made'),
  ),
];
